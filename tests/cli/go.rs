//! go test, with the real toolchain.

use crate::support::Project;

pub const GO_TEST: &str = "--test-command 'go test ./...'";

pub fn module(files: &str) -> Project {
    Project::new(&format!("@ go.mod\n module example.com/shop\n go 1.21{files}"))
}

#[test]
fn only_a_tests_own_assertion_guards() {
    module(
        r#"
@ shop.go
 package shop

+import "strings" #=> needed
+
 func Code(s string) string {
-	return s
+	return strings.ToUpper(s) #=> guarded
 }
 func Fee(total int) int {
-	if total > 100 {
+	if total >= 100 { #=> unnoticed
 		return 0
 	}
 	return 5
 }
 func First(xs []int) int {
+	if len(xs) == 0 {
+		return 0 #=> errored
+	}
 	return xs[0]
 }
 func Last(xs []int) int {
+	if len(xs) == 0 {
+		return 0 #=> guarded
+	}
 	return xs[len(xs)-1]
 }
 func Share(total, n int) int {
+	if n == 0 {
+		return 0 #=> errored
+	}
 	return total / n
 }
 func Must(ok bool) {
-	panic("never")
+	_ = ok #=> errored
 }
 func Check(n int) {
+	if n < 0 {
+		panic("negative") #=> guarded
+	}
 }
 func Find(name string) *int {
-	return nil
+	return new(int) #=> guarded
 }
 func Steps(n int) int {
-	for n != 0 {
+	for n > 0 { #=> timed-out
 		n -= 2
 	}
 	return n
 }
@ shop_test.go
+package shop
+
+import (
+	"fmt"
+	"testing"
+)
+
+func TestFirst(t *testing.T) {
+	t.Run("empty", func(t *testing.T) { First(nil) })
+	t.Run("full", func(t *testing.T) {
+		if First([]int{1}) != 1 {
+			t.Fatal("wrong")
+		}
+	})
+}
+func TestLast(t *testing.T) {
+	for name, xs := range map[string][]int{"no items": nil, "a (zero)": {0}} {
+		xs := xs
+		t.Run(name, func(t *testing.T) {
+			t.Parallel()
+			if got := Last(xs); got != 0 {
+				t.Errorf("got %d", got)
+			}
+		})
+	}
+}
+func TestShare(t *testing.T) {
+	done := make(chan bool)
+	go func() { Share(1, 0); close(done) }()
+	<-done
+}
+func TestMust(t *testing.T) {
+	defer func() {
+		if r := recover(); r != nil {
+			t.Fatalf("it gave up: %v", r)
+		}
+	}()
+	Must(true)
+}
+func TestCheck(t *testing.T) {
+	defer func() {
+		if recover() == nil {
+			t.Error("no panic")
+		}
+	}()
+	Check(-1)
+}
+func TestFind(t *testing.T) {
+	got := Find("a")
+	if got == nil {
+		t.Error("not found")
+	}
+	_ = *got
+}
+func TestFee(t *testing.T) {
+	if Fee(500) != 0 {
+		t.Fatal("wrong")
+	}
+}
+func TestSteps(t *testing.T) { Steps(3) }
+func ExampleCode() {
+	fmt.Println(Code("a"))
+	// Output: A
+}"#,
    )
    .assert_verdicts(GO_TEST)
    .exits(1)
    .says("shop_test.go::TestFee");
}

#[test]
fn changes_that_do_not_build_alone_are_tied_or_mended() {
    module(
        r#"
@ money/money.go
 package money

 import (
 	"fmt"
-	"math"
+	"strings" #=> needed
 )

 type Price struct {
 	Cents int
+	Tax   int #=> needed
 }

 const (
 	Low  = 1
-	High = 9
+	High = 10 #=> guarded
-	Top  = 20
+	Top  = 21 #=> unnoticed
 )

-func Show(amount int) string {
+func Show(amount int, symbol string) string { #=> needed
 	digits := fmt.Sprint(amount)
-	return "$" + digits
+	return symbol + digits #=> guarded
 }
 func (p Price) Gross() int {
-	return p.Cents
+	return p.Cents + p.Tax #=> guarded
 }
 func Pages(items, each int) int {
-	return int(math.Floor(float64(items) / float64(each)))
+	return (items + each - 1) / each #=> unnoticed
 }
 func Name(raw string) string {
-	return raw
+	trimmed := strings.TrimSpace(raw)
+	return trimmed #=> guarded
 }
-func Half(n int) int {
-	return n / 2
+func Half(n int) (int, error) {
+	if n%2 != 0 {
+		return 0, fmt.Errorf("odd") #=> guarded
+	}
+	return n / 2, nil #=> guarded
 }
 func Scan(text string, count *int) error {
 	n, err := fmt.Sscan(text, new(int))
+	if err != nil {
+		return fmt.Errorf("not a number") #=> unnoticed
+	}
 	*count = n
-	return err
+	return nil #=> exempt
 }
 func Zone(code string) int {
 	switch code {
-	case "de":
+	case "de", "at": #=> guarded
 		return 1
+	case "fr":
+		return 2 #=> guarded
+	case "it":
+		return 3 #=> unnoticed
 	}
 	return 0
 }
 func Box(w, h int) (int, int) {
-	width := w + 1
-	height := h + 1
+	width := w + 2 #=> guarded
+	height := h + 2 #=> unnoticed
 	return width, height
 }
@ line.go
 package shop

 import "example.com/shop/money"

 func Line(amount int) string {
-	return "Total " + money.Show(amount)
+	return "Total " + money.Show(amount, "€") #=> guarded
 }
@ line_test.go
+package shop
+
+import (
+	"testing"
+
+	"example.com/shop/money"
+)
+
+func TestLine(t *testing.T) {
+	width, _ := money.Box(1, 1)
+	half, _ := money.Half(4)
+	_, odd := money.Half(3)
+	if Line(2) != "Total €2" || (money.Price{Cents: 1, Tax: 2}).Gross() != 3 || money.Pages(20, 10) != 2 ||
+		money.Name(" a") != "a" || half != 2 || odd == nil || money.High != 10 ||
+		money.Zone("at") != 1 || money.Zone("fr") != 2 || width != 3 {
+		t.Fatal("wrong")
+	}
+}
@ other/other_test.go
 package other

 import "testing"

 func TestOther(t *testing.T) {}"#,
    )
    .assert_verdicts("--test-command 'go vet ./... && go build ./... && go test -cover -failfast ./...'");
}

#[test]
fn what_no_test_could_notice_is_exempt() {
    module(
        r#"
@ geo.go
 package shop

 import (
+	"log"
 	"runtime"
 )

-const Version = "1.0.0"
+const Version = "1.1.0" #=> exempt

-func perimeter(w, h int) int {
-	return 2 * (w + h)
-}
-
-func unused() int { return 1 }
+var _ error = (*runtime.TypeAssertionError)(nil) #=> exempt
-
-// Volume.
+// Volume of a box. #=> exempt
 func Volume(w, h, d int) int {
-	a := w * h
+	floor := w * h #=> exempt
 	depth := d
+	log.Printf("depth %d", depth) #=> exempt
-	return a * depth
+	return floor * depth #=> exempt
 }

-func Kind(value interface{}) int {
+func Kind(value any) int { #=> exempt
-	return max(1, 2)
+	return max( #=> exempt
+		1,
+		2,
+	)
 }

 func Home() string {
 	if runtime.GOOS == "windows" {
-		return "C:/"
+		return "D:/" #=> exempt
 	}
 	switch runtime.GOOS {
 	case "plan9":
-		return "/u"
+		return "/usr" #=> exempt
 	}
 	return "/home"
 }
+
+func perimeter(w, h int) int {
+	return 2 * (w + h) #=> exempt
+}
@ home_windows.go
 package shop

-func drive() string { return "C" }
+func drive() string { return "D" } #=> exempt
@ tagged.go
 //go:build plan9

 package shop

-func drive() string { return "a" }
+func drive() string { return "b" } #=> exempt
@ geo_test.go
 package shop

 import "testing"

 func TestVolume(t *testing.T) {
 	if Volume(1, 2, 3) != 6 {
 		t.Fatal("wrong")
 	}
 }"#,
    )
    .assert_verdicts(GO_TEST)
    .exits(0);
}

const TWO_MODULES: &str = r#"
@ Makefile
 GOFLAGS := -mod=mod
 test:
 	cd tax && go test -json ./... > /dev/null
 	go test -C fee -tags slow -run 'TestFee/small' .
@ tax/go.mod
 module example.com/tax
 go 1.21
@ tax/tax.go
 package tax

-func Rate() int { return 1 }
+func Rate() int { return 2 } #=> guarded
@ tax/tax_test.go
+package tax
+
+import "testing"
+
+func TestRate(t *testing.T) {
+	if Rate() != 2 {
+		t.Fail()
+	}
+}
@ fee/go.mod
 module example.com/fee
 go 1.21
@ fee/fee.go
 package fee

-func Small() int { return 1 }
+func Small() int { return 2 } #=> guarded
-func Large() int { return 1 }
+func Large() int { return 2 } #=> unnoticed
@ fee/fee_test.go
+//go:build slow
+
+package fee
+
+import "testing"
+
+func TestFee(t *testing.T) {
+	for name, fee := range map[string]func() int{"small": Small, "large": Large} {
+		t.Run(name, func(t *testing.T) {
+			if fee() != 2 {
+				t.Fail()
+			}
+		})
+	}
+}"#;

#[test]
fn several_modules_run_inside_the_users_own_selection() {
    let run = Project::new(TWO_MODULES).assert_verdicts("--test-command 'make test'");
    assert_eq!(run.json["changes"][0]["witness"], "fee/fee_test.go::TestFee/small");
}

#[test]
fn go_may_be_named_by_its_path() {
    let command = "go=$(go env GOROOT)/bin/go; $go test -C tax; $go test -C fee -tags slow -run /small";
    Project::new(TWO_MODULES).assert_verdicts(&format!("--exhaustive --test-command '{command}'"));
}

#[test]
fn a_suite_that_fails_or_does_not_build_cannot_be_judged() {
    let project = module("\n@ a.go\n package shop\n-const N = 1\n+const N = 2");
    project.write("a_test.go", "package shop\nimport \"testing\"\nfunc TestRed(t *testing.T) { t.Fatal(\"why\") }\n");
    project.check(GO_TEST).exits(2).says("a_test.go::TestRed").says("why");
    project.write("a_test.go", "package shop\nvar _ = missing\n");
    project.check(GO_TEST).exits(2).says("undefined: missing");
}

#[test]
fn a_dropped_case_is_a_lost_guard_and_a_boundary_survives() {
    let project = module(
        r#"
@ fee.go
 package shop

 func Fee(total int) int {
 	if total == 0 {
 		return 0
 	}
 	return 5
 }
+
+func Free(total int) bool {
+	return total >= 50
+}
@ fee_test.go
 package shop

 import "testing"

 func TestFee(t *testing.T) {
 	for _, c := range []struct{ total, want int }{
-		{0, 0},
 		{9, 5},
 	} {
 		if got := Fee(c.total); got != c.want {
 			t.Errorf("got %d", got)
 		}
 	}
 }
 func TestSkipped(t *testing.T) {
+	t.Skip("later")
 	if Fee(1) != 5 {
 		t.Error("wrong")
 	}
 }
+func TestFree(t *testing.T) {
+	if Free(10) || !Free(90) {
+		t.Error("wrong")
+	}
+}
+func TestHollow(t *testing.T) { Fee(2) }"#,
    );
    let run = project.check(&format!("{GO_TEST} --mutate"));
    run.exits(1).says("TestFee").says("total == 50");
    for rule in ["guard-lost", "test-disabled", "test-without-assertion", "survived-mutant"] {
        assert!(run.rules().contains(&rule), "no {rule} in:\n{}", run.output);
    }
}

#[test]
fn the_baseline_can_write_the_coverage_profile() {
    let project = Project::new(TWO_MODULES);
    let command = "go test -C fee -tags slow -run /small -coverprofile=c.out && go test -C tax -coverprofile=c.out";
    let run = project.assert_verdicts(&format!("--test-command '{command}' --coverage '*/c.out'"));
    let fee = &run.json["coverage"]["files"][0];
    assert_eq!((&fee["covered"], &fee["uncovered"]), (&[3].into(), &[4].into()), "{}", run.output);
}
