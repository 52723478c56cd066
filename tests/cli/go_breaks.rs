//! How new Go code is broken in place.

use crate::go::{GO_TEST, module};

#[test]
fn new_code_is_broken_in_place() {
    module(
        r#"
@ cart/cart.go
+package cart
+
+import (
+	"errors"
+	"fmt"
+	"sort"
+	"strconv"
+)
+
+var ErrEmpty = errors.New("empty")
+
+const (
+	Small = iota
+	Large
+)
+
+type Cart struct {
+	items []int
+	name  string
+}
+
+type Totaller interface{ Total() int }
+
+func New(name string) *Cart {
+	return &Cart{name: name} #=> guarded
+}
+func (c *Cart) Add(price int) {
+	c.items = append(c.items, price) #=> guarded
+}
+func (c *Cart) Clear() {
+	c.items = nil #=> unnoticed
+}
+func (c *Cart) Total() int {
+	sum := 0
+	for _, price := range c.items {
+		sum += price #=> guarded
+	}
+	return sum #=> guarded
+}
+func (c *Cart) Pay(amount int) (int, error) {
+	if len(c.items) == 0 {
+		return 0, ErrEmpty #=> guarded
+	}
+	if amount < 0 {
+		return 0, fmt.Errorf("negative: %d", amount) #=> unnoticed
+	}
+	return amount - c.Total(), nil #=> guarded
+}
+func Valid(text string) error {
+	if _, err := strconv.Atoi(text); err != nil {
+		return err #=> guarded
+	}
+	return nil #=> guarded
+}
+func Label(size int) string {
+	switch size {
+	case Small:
+		return "S" #=> guarded
+	case Large:
+		return "L" #=> unnoticed
+	default:
+		return "?" #=> unnoticed
+	}
+}
+func Sorted(xs []int) []int {
+	sort.Ints(xs)
+	return xs #=> guarded
+}
+func Head[T any](xs []T) (first T, ok bool) {
+	if len(xs) > 0 {
+		first, ok = xs[0], true #=> guarded
+	}
+	return
+}
+func Lookup(id int) *Cart {
+	if id < 0 {
+		return nil #=> guarded
+	}
+	return New("x") #=> guarded
+}
+func Shout(s string) string {
+	return s + "!" #=> unnoticed
+}
+func Index(xs []int) int {
+	return xs[0] #=> unnoticed
+}
@ cart/cart_test.go
+package cart_test
+
+import (
+	"reflect"
+	"testing"
+
+	. "example.com/shop/cart"
+)
+
+func equal(t *testing.T, got, want any) {
+	t.Helper()
+	if !reflect.DeepEqual(got, want) {
+		t.Fatalf("got %v, want %v", got, want)
+	}
+}
+func TestCart(t *testing.T) {
+	c := New("a")
+	_, err := c.Pay(1)
+	equal(t, err, ErrEmpty)
+	c.Add(2)
+	change, _ := c.Pay(5)
+	equal(t, change, 3)
+	c.Clear()
+}
+func TestRest(t *testing.T) {
+	equal(t, []bool{Valid("x") == nil, Valid("1") == nil}, []bool{false, true})
+	equal(t, Label(Small), "S")
+	equal(t, Sorted([]int{2, 1}), []int{1, 2})
+	first, _ := Head([]int{7})
+	equal(t, first, 7)
+	equal(t, []bool{Lookup(-1) == nil, Lookup(1) == nil}, []bool{true, false})
+	Shout("a")
+}
@ other/other_test.go
 package other

 import "testing"

 func TestOther(t *testing.T) {}"#,
    )
    .assert_verdicts(GO_TEST);
}

#[test]
fn a_panic_that_a_server_recovers_from_is_no_assertion() {
    module(
        r#"
@ shop.go
 package shop

 type printer struct{}

 func (printer) print() {}
+
+func Handle() {
+	p := printer{} #=> unnoticed
+	p.print()
+}

 func Check(path string) {
-	panic(path)
+	_ = path #=> errored
 }
@ shop_test.go
+package shop
+
+import ("net/http"; "net/http/httptest"; "testing")
+
+func status() int {
+	defer func() { recover() }()
+	Handle()
+	return 200
+}
+
+func TestStatus(t *testing.T) {
+	if status() != 200 {
+		t.Fatal("not fine")
+	}
+}
+
+func TestServer(t *testing.T) {
+	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { Check(r.URL.Path) }))
+	defer server.Close()
+	if _, err := http.Get(server.URL); err != nil {
+		t.Fatal(err)
+	}
+}"#,
    )
    .assert_verdicts(GO_TEST);
}
