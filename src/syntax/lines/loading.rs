//! Whether a statement does nothing but import, export or define, judged by its first line.
//!
//! A definition with its body on the same line does not count: that the line ran may mean that the body did.

use crate::syntax::words;

pub fn in_python(head: &str) -> bool {
    let opens_body = || head.split('#').next().unwrap_or(head).trim_end().ends_with([':', '(', ',', '[']);
    head.starts_with('@') || opens_with(head, "import from __all__") || opens_with(head, "def class") && opens_body()
}

pub fn in_ruby(head: &str) -> bool {
    let declarations =
        "require require_relative include extend private protected attr_reader attr_writer attr_accessor";
    opens_with(head, declarations) || opens_with(head, "def class module")
}

/// `head` keeps its indent: inside a function, nothing runs on load.
pub fn in_javascript(head: &str) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|start| head.starts_with(start));
    let ends = |ends: &[&str]| ends.iter().any(|end| head.ends_with(end));
    let exports_name = starts(&["export default ", "module.exports = "]) && words(head).count() == 3;
    let opens_function =
        ends(&["=> {", "=>", "= (", "= ({", "async (", "async ({"]) || head.contains("= function") && ends(&["{"]);
    starts(&["export {", "export *", "module.exports = {", "\"use ", "'use "])
        || exports_name
        || opens_with(head, "import class")
        || opens_with(head, "function") && ends(&["{", "("])
        || opens_with(head, "const let var exports module") && (opens_function || head.contains("= require("))
}

fn opens_with(head: &str, keywords: &str) -> bool {
    let keyword = words(head).find(|word| !matches!(*word, "async" | "export" | "default" | "abstract"));
    head.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && keywords.split(' ').any(|it| Some(it) == keyword)
}
