//! Other runners through `--junit`: JUnit 5, RSpec and PHPUnit from Debian's packages, and reports not to be trusted.

use crate::support::Project;

const JUNIT: &str = r#"
@ .gitignore
 build/
@ tests/run.sh
 jars=$(ls /usr/share/java/{junit-jupiter-{api,engine},junit-platform-{commons,console,engine,launcher,reporting}}.jar \
   /usr/share/java/{opentest4j,opentest4j-reporting-{events,schema},apiguardian-api,picocli}.jar | tr '\n' :)
 quick="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
 java $quick com.sun.tools.javac.Main -proc:none -cp $jars -d build/classes $(find src -name '*.java') &&
   java $quick -ea -cp $jars:build/classes org.junit.platform.console.ConsoleLauncher --scan-classpath --reports-dir build/reports"#;
const WITH_JUNIT: &str = "--test-command 'bash tests/run.sh' --junit 'build/reports/*.xml'";

#[test]
fn junit_5_tells_assertions_from_what_only_looks_like_one() {
    let files = r#"
@ src/main/java/shop/Shop.java
 package shop;

+import java.util.Locale; #=> needed
+
 public class Shop {
-    static final String VERSION = "1.0";
+    static final String VERSION = "1.1"; #=> exempt
-    private static int unused() { return 1; }
+    /** In capitals. */ #=> exempt
     static String code(String s) {
-        return s;
+        return s.toUpperCase(Locale.ROOT); #=> guarded
     }
     static int fee(int total) {
-        return total > 100 ? 0 : 5;
+        return total >= 100 ? 0 : 5; #=> unnoticed
     }
     static int first(int[] xs) {
+        if (xs.length == 0) return 0; #=> errored
         return xs[0];
     }
     static int last(int[] xs) {
+        if (xs.length == 0) {
+            return 0; #=> guarded
+        }
         return xs[xs.length - 1];
     }
     static void limit(int n) {
-        assert n < 5;
+        assert n < 50; #=> errored
     }
+    static int rank(String code) {
+        if (code.isEmpty()) {
+            throw new IllegalArgumentException("empty"); #=> guarded
+        }
+        return switch (code) {
+            case "de" -> code.length(); #=> guarded
+            default -> code.hashCode(); #=> unnoticed
+        };
+    }
 }
@ src/test/java/shop/ShopTest.java
+package shop;
+
+import static org.junit.jupiter.api.Assertions.*;
+import org.junit.jupiter.api.Test;
+
+class ShopTest {
+    @Test void prices() { assertAll(() -> assertEquals("A", Shop.code("a")), () -> assertEquals(0, Shop.fee(500))); }
+    @Test void relayed() { assertDoesNotThrow(() -> Shop.first(new int[0])); }
+    @Test void grouped() { assertAll(() -> Shop.first(new int[0])); }
+    @Test void caught() {
+        try { Shop.first(new int[0]); }
+        catch (RuntimeException e) { fail("it threw"); }
+    }
+    @Test void last() { assertEquals(0, Shop.last(new int[0])); }
+    @Test void limit() { Shop.limit(9); }
+    @Test void rank() {
+        assertThrows(IllegalArgumentException.class, () -> Shop.rank(""));
+        assertEquals(2, Shop.rank("de"));
+    }
+}"#;
    let run = Project::new(&format!("{JUNIT}{files}")).assert_verdicts(WITH_JUNIT);
    assert!(run.json["changes"].to_string().contains("shop.ShopTest.prices()"), "{}", run.json);
}

#[test]
fn rspec_tells_expectations_from_exceptions() {
    Project::new(
        r#"
@ lib/shop.rb
 def code(text)
-  text
+  text.upcase #=> guarded
 end
 def fee(total)
-  total > 100 ? 0 : 5
+  total >= 100 ? 0 : 5 #=> unnoticed
 end
 def size(items)
-  items.size
+  items&.size #=> errored
 end
 def refuse
-  raise ArgumentError, "no"
+  raise ArgumentError, "closed" #=> guarded
 end
@ spec/shop_spec.rb
+require "shop"
+describe "shop" do
+  it("shouts") { expect([code("a"), fee(500)]).to eq ["A", 0] }
+  it("takes nil") { expect { size(nil) }.not_to raise_error }
+  it("takes nil again") { size(nil) }
+  it("refuses") { expect { refuse }.to raise_error(ArgumentError, "closed") }
+  specify { expect(self).to be self }
+end"#,
    )
    .assert_verdicts("--test-command 'rspec -f RspecJunitFormatter -o out/rspec.xml' --junit out/rspec.xml");
}

#[test]
fn phpunit_tells_assertions_from_relayed_errors_and_a_risky_test_passes() {
    Project::new(
        r#"
@ src/shop.php
 <?php
 function fee($total) {
-    return $total > 100 ? 0 : 5;
+    return $total >= 100 ? 0 : 5; #=> unnoticed
 }
 function refuse($n) {
+    if ($n < 0) throw new DomainException("no"); #=> guarded
     return $n;
 }
 function close() {
-    throw new DomainException("no");
+    throw new DomainException("closed"); #=> guarded
 }
 function size($items) {
-    return count($items);
+    return count($items ?? []); #=> errored
 }
 function parse($items) {
+    if ($items === null) throw new DomainException("empty"); #=> errored
     return count($items);
 }
@ tests/ShopTest.php
+<?php
+require_once __DIR__ . '/../src/shop.php';
+class ShopTest extends PHPUnit\Framework\TestCase {
+    function testRisky() { fee(500); }
+    function testRefuse() { $this->expectException(DomainException::class); refuse(-1); }
+    function testClose() { $this->expectExceptionMessage('closed'); close(); }
+    function testSize() {
+        try { $this->assertSame(0, size(null)); }
+        catch (TypeError $error) { $this->fail('it threw'); }
+    }
+    function testParseClass() { $this->expectException(DomainException::class); parse(null); }
+    function testParseWords() { $this->expectExceptionMessage('empty'); parse(null); }
+}"#,
    )
    .assert_verdicts("--test-command 'phpunit --log-junit out/php.xml tests' --junit out/php.xml");
}

#[test]
fn a_report_that_is_stale_cut_off_or_of_another_kind_certifies_nothing() {
    let project = Project::new("@ lib/a.sh\n-echo 1\n+echo 2\n@ old.xml\n <testsuite><testcase name='a'/></testsuite>");
    let check = |command: &str| project.check(&format!("--test-command \"{command}\" --junit '*.xml'"));
    check("true").exits(2).says("no test results");
    check("echo '<testsuite><testcase/>' > new.xml").exits(2).says("new.xml cannot be read: it is cut off");
    check("echo '<TestRun/>' > new.xml").exits(2).says("it is not JUnit XML");
}
