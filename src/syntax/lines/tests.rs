use super::*;

/// Each line opens with what it is: `.` empty, `}` inert, `S` a statement, `L` one that only loads, or the
/// number of the line that it continues. Checked with both line endings.
#[track_caller]
fn check(path: &str, marked: &str) {
    let rows: Vec<_> = marked.lines().skip(1).map(|row| row.split_at(row.len().min(3))).collect();
    for (start, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let text = Text::new(start.to_owned() + &String::from_iter(rows.iter().flat_map(|(_, code)| [code, ending])));
        let lines = Lines::of(path, &text).without_tests(&FileDiff::between(path, None, Some(text.clone())));
        let mark = |line| match (lines.kind(line), lines.continued(line)) {
            (LineKind::Empty, _) => ".".to_owned(),
            (LineKind::Inert, _) => "}".to_owned(),
            (LineKind::Code, Some(above)) => above.to_string(),
            (LineKind::Code, None) => if lines.only_loads(line, &text) { "L" } else { "S" }.to_owned(),
        };
        let found =
            rows.iter().zip(1..).map(|((_, code), line)| format!("\n{}", format!("{:3}{code}", mark(line)).trim_end()));
        let found = String::from_iter(found);
        assert!(found == marked, "found:{found}");
    }
}

#[test]
fn python() {
    check(
        "a.py",
        r#"
}  """A docstring
}  of two lines."""
L  import os
.
L  @cached
L  def fee(total,
6          late):
.      # A comment with a quote ' and a bracket (
S      text = """
9      # not a comment
9      """
S      limit = max(
12         total, min(
.              # why
13             1),
12         "(",
12     )
S      return total + \
18         limit
S  "a".join(parts)
S  imported = 1"#,
    );
}

#[test]
fn javascript() {
    check(
        "a.jsx",
        r#"
L  import {
1    a,
1  } from "a";
.  /* A comment
.     of two lines. */
L  export const view = (items) => {
S    const glob = /\/*[/(]/, text = `a ${items.map((it) => `}${it}`)}
7    // not a comment
7    `;
S    const total = items
10     .filter((it) => {
S        return it / 2;
}      })
10     .length;
S    if (total) {
S      send({
16       total,
16     });
S    } else {
S      total =
20       1;
}    }
S    return (
23     <p>Don't use src/* or http://a.b ({total})
23     </p>
23   );
}  };
.  /* The end. */
L  module.exports = { view };
S  start();"#,
    );
}

#[test]
fn rust_with_inline_tests() {
    check(
        "a.rs",
        r##"
S  fn first<'a>(text: &'a str) -> char {
S      let quote = ('"', r#"" /* "#);
S      match text {
S          "" => '(',
S          _ => ' ',
}      }
}  }
}  #[cfg(test)]
}  mod tests {
}      fn helper() { first(""); }
}  }
S  const AFTER: u8 = 1;"##,
    );
}

#[test]
fn languages_with_no_grammar() {
    check(
        "a.rb",
        r#"
L  require "set"
.  =begin
.  prose
.  =end
L  def text(items)
S    items.each do |item|
S      puts "a #{item["k"]} (",
7        item
}    end
S    <<~TEXT
10     # not a comment
10   TEXT
}  end"#,
    );
    check(
        "a.cs",
        r#"
S  int Fee(int total)
}  {
S      var folder = @"C:\";
S      return total > 1
4          ? Max(total,
5                2)
4          : 0;
}  }"#,
    );
    check(
        "a.php",
        r#"
S  <?php
.  # A comment.
S  #[Attribute]
S  $rates = [
4      'a' => '/*',
4  ];
.  /** Done. */"#,
    );
    check(
        "a.lua",
        r#"
.  --[[ A comment
.  of two lines ]]
S  run(
3    1)"#,
    );
}

#[test]
fn any_text_gives_lines_that_continue_earlier_ones() {
    let pieces: Vec<_> =
        "\n|\n|\r\n| |(|)|[|]|{|}|\"|'|`|\"\"\"|/*|*/|//|/|#|\\|${|#{|r#\"|R\"x(|<<~A|A|end|=|,|.|é|\u{feff}"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..2000 {
        let text = Text::new(String::from_iter((0..random.usize(0..40)).map(|_| pieces[random.usize(..pieces.len())])));
        for path in ["a.py", "a.ts", "a.rs", "a.rb", "a.cpp", "a.php", "a.go", "a.unknown"] {
            let lines = Lines::of(path, &text);
            for line in 1..=text.line_count() {
                assert!(lines.continued(line).is_none_or(|above| above < line), "{path}: {text:?}");
                assert_eq!(lines.statement(lines.statement(line)), lines.statement(line));
                lines.only_loads(line, &text);
            }
        }
    }
}

#[test]
fn an_abridged_file_keeps_its_imports_and_whole_changed_statements_on_their_lines() {
    let python = "import os\nLIMIT = 1\ntry:\n    a()\nexcept E:\n    pass\n@cached\ndef f():\n    a()\n    EDIT\n    b()\nlast()\n";
    let go = "package a\nfunc A() {\nagain:\n\ta()\n}\nfunc B() {\n\ta()\nagain:\n\tEDIT\n\tb()\n}\nvar c = 1\n";
    for (path, source, kept) in [
        ("a.py", python, "import os\n\n\n\n\n\n@cached\ndef f():\n    a()\n    EDIT\n    b()\n\n"),
        ("a.go", go, "package a\n\n\n\n\nfunc B() {\n\ta()\nagain:\n\tEDIT\n\tb()\n}\n\n"),
    ] {
        let [old, new] = [source.replace("EDIT", "old(\n)"), source.to_owned()].map(|text| Some(Text::new(text)));
        let short = abridged(&FileDiff::between(path, old, new));
        assert_eq!(short.new.all(), kept);
        assert_eq!(short.old.all(), kept.replace("EDIT", "old(\n)"));
    }
}
