//! Django's own test runner, and pytest-django.

use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Project, TOOLS};

/// An environment of its own, so that its plugin does not slow every other start of pytest.
static PYTHON: LazyLock<&str> = LazyLock::new(|| {
    let packages = "django pytest-django";
    let install = format!(
        "mkdir -p django; cd django; exec 9> lock; flock 9; [ \"$(cat installed 2>&1)\" = '{packages}' ] && exit
         python3 -m venv env; env/bin/pip install -q --disable-pip-version-check {packages}; echo '{packages}' > installed"
    );
    assert!(Command::new("bash").args(["-ec", &install]).current_dir(&*TOOLS).status().unwrap().success());
    "$TOOLS/django/env/bin/python"
});

/// Its databases are outside the checkout, and so every scratch tree sees the same ones, as it would on a server.
const SITE: &str = "\
@ manage.py
 import os
 from django.core.management import execute_from_command_line
 os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'
 if __name__ == '__main__':
     execute_from_command_line()
@ settings.py
 import os
 INSTALLED_APPS = ['shop']
 DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'
 folder = os.environ['OUT']
 DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': folder + '/real', 'TEST': {'NAME': folder + '/test'}}}
@ shop/__init__.py
";

const MODELS: &str = "\
@ shop/models.py
 from django.db import models

 class Order(models.Model):
     total = models.IntegerField()

     def fee(self):
-        return 0 if self.total > 50 else 5
+        return 0 if self.total >= 50 else 5  #=> guarded

     def tax(self):
-        return self.total * 0.1
+        return self.total * 0.2  #=> unnoticed
@ shop/tests.py
+import unittest
+from django.test import TestCase
+from shop.models import Order
+
+class Taxes(TestCase):
+    def test_tax(self):
+        self.assertGreater(Order.objects.create(total=10).tax(), 0)
";

fn site(files: &str) -> Project {
    Project::new(&format!("{SITE}{files}"))
}

fn command(arguments: &str) -> String {
    format!("--jobs 2 --test-command \"{} {arguments}\"", *PYTHON)
}

#[test]
fn each_tree_has_a_test_database_of_its_own_even_for_a_test_that_does_not_ask_for_one() {
    let project = site(&format!(
        "{MODELS}+
+class Fees(unittest.TestCase):
+    def test_free(self):
+        self.assertEqual(Order.objects.create(total=50).fee(), 0)
"
    ));
    project.sh("echo kept > $OUT/test; touch $OUT/test_wouldfail_0 $OUT/test_wouldfail_1");
    project.assert_verdicts(&command("manage.py test --parallel 2")).exits(1).says("shop.tests.Fees.test_free");
    assert_eq!(project.sh("cat $OUT/test; ls $OUT | grep real || true"), "kept\n");
}

#[test]
fn pytest_django_leaves_the_users_test_database_alone() {
    let project = site(&format!(
        "{MODELS}+
+    def test_free(self):
+        self.assertEqual(Order.objects.create(total=50).fee(), 0)
"
    ));
    project.sh("echo kept > $OUT/test");
    project.assert_verdicts(&command("-m pytest --ds settings shop/tests.py")).exits(1);
    assert_eq!(project.sh("cat $OUT/test"), "kept\n");
}

#[test]
fn an_edit_that_fails_a_system_check_has_crashed_the_tests() {
    let project = site(
        "\
@ shop/models.py
 from django.db import models

 class Order(models.Model):
-    total = models.DecimalField()
+    total = models.DecimalField(max_digits=5, decimal_places=2)  #=> errored
@ shop/tests.py
+from django.test import SimpleTestCase
+from shop.models import Order
+
+class Orders(SimpleTestCase):
+    def test_it_can_be_made(self):
+        Order()
",
    );
    project.assert_verdicts(&command("manage.py test")).exits(1);
}

#[test]
fn an_edit_that_fails_the_import_of_a_module_named_to_unittest_has_crashed_the_tests() {
    Project::new(
        "\
@ shop.py
-LIMIT = int('fifty')
+LIMIT = int('50')  #=> errored
@ test_shop.py
+import unittest, shop
+
+class Shop(unittest.TestCase):
+    def test_it_loads(self):
+        pass
",
    )
    .assert_verdicts("--test-command 'python -m unittest test_shop'")
    .exits(1);
}
