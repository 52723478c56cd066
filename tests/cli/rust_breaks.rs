//! How new Rust code is broken in place.

use crate::rust::{CARGO_TEST, package};

#[test]
fn new_code_is_broken_in_place() {
    package(
        r#"
@ src/lib.rs
+mod cart;
+pub use cart::*;
@ src/cart.rs
+use std::fmt;
+
+#[derive(Debug, PartialEq)]
+pub enum Error { Empty, Short(u32) }
+#[derive(Debug, PartialEq, Clone, Copy)]
+pub enum Size { Small, Large }
+#[derive(Debug, PartialEq)]
+pub struct Point { pub x: i32, pub y: i32 }
+pub struct Cart { items: Vec<u32> }
+
+impl Cart {
+    pub fn new() -> Self {
+        Self { items: Vec::new() } #=> guarded
+    }
+    pub fn add(&mut self, price: u32) {
+        self.items.push(price); #=> guarded
+    }
+    pub fn clear(&mut self) {
+        self.items.clear() #=> unnoticed
+    }
+    pub fn total(&self) -> u32 {
+        self.items.iter().map(|it| it * 2).sum() #=> guarded
+    }
+    pub fn pay(&self, amount: u32) -> Result<u32, Error> {
+        if self.items.is_empty() {
+            return Err(Error::Empty); #=> guarded
+        }
+        if amount < self.total() {
+            return Err(Error::Short(amount)); #=> unnoticed
+        }
+        Ok(amount - self.total()) #=> guarded
+    }
+    pub fn items(&self) -> impl Iterator<Item = &u32> {
+        self.items.iter() #=> guarded
+    }
+    pub fn slice(&self) -> &[u32] {
+        &self.items #=> guarded
+    }
+}
+impl fmt::Display for Size {
+    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
+        match self {
+            Size::Small => write!(f, "S"), #=> guarded
+            Size::Large => write!(f, "L"), #=> unnoticed
+        }
+    }
+}
+pub fn size(n: u32) -> Size {
+    match n {
+        0 => Size::Small, #=> guarded
+        _ => Size::Large, #=> unnoticed
+    }
+}
+pub fn flip(p: Point) -> Point {
+    Point { x: p.y, y: p.x } #=> guarded
+}
+pub fn ends(s: &str) -> (usize, bool) {
+    (s.len(), s.is_empty()) #=> guarded
+}
+pub fn find(s: &str) -> Option<usize> {
+    let at = s.find('x')?;
+    Some(at) #=> guarded
+}
+pub fn shout(s: &str) -> String {
+    format!("{s}!") #=> unnoticed
+}
@ tests/cart.rs
+use shop::*;
+#[test]
+fn cart() {
+    let mut cart = Cart::new();
+    assert_eq!(cart.pay(1), Err(Error::Empty));
+    cart.add(1);
+    assert_eq!(cart.pay(5).unwrap(), 3);
+    assert_eq!((cart.items().count(), cart.slice()), (1, &[1][..]));
+    cart.clear();
+}
+#[test]
+fn rest() {
+    assert_eq!(size(0).to_string(), "S");
+    assert_eq!(flip(Point { x: 1, y: 2 }), Point { x: 2, y: 1 });
+    assert_eq!((ends("ab"), find("ax")), ((2, false), Some(1)));
+    shout("a");
+}"#,
    )
    .assert_verdicts(CARGO_TEST);
}

#[test]
fn a_break_that_changes_nothing_is_no_witness_when_its_panic_is_caught() {
    package(
        r#"
@ src/lib.rs
 pub fn serve(handle: fn() -> std::io::Stdin) -> u32 {
     std::panic::catch_unwind(handle).map_or(500, |_| 200)
 }
+pub fn input() -> std::io::Stdin {
+    std::io::stdin() #=> needed
+}
@ tests/serve.rs
+#[test]
+fn is_served() {
+    assert_eq!(shop::serve(shop::input), 200);
+}"#,
    )
    .assert_verdicts("--test-command 'cargo test --offline --test serve'");
}
