//! Turns untrusted text into GitHub-flavoured Markdown that renders as that same text.

use super::plain::{clip, one_line};
use super::wording::{longest_backtick_run, quoted};

const WIDTH: usize = 1500;

/// One line, in which only `backticks` keep their meaning.
pub fn prose(text: &str) -> String {
    let text = one_line(&clip(text, WIDTH).replace('\n', " "));
    let mut markdown = String::new();
    let mut rest = text.as_str();
    while let Some((before, inside, after)) = next_code(rest) {
        push(&mut markdown, &words(before));
        push(&mut markdown, &code(inside));
        rest = after;
    }
    push(&mut markdown, &words(rest));
    opening_no_block(markdown)
}

pub fn code(text: &str) -> String {
    if text.is_empty() { String::new() } else { quoted(&one_line(&clip(text, WIDTH))) }
}

/// A fenced block that nothing in it can close.
pub fn block(text: &str, language: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    let lines: Vec<String> = text.lines().map(one_line).collect();
    format!("{fence}{language}\n{}\n{fence}", lines.join("\n"))
}

/// Markdown for a table, where a bar ends the cell even inside code.
pub fn cell(markdown: &str) -> String {
    markdown.replace('|', "\\|")
}

/// Keeps backticks apart, since two runs that touch would read as one.
fn push(markdown: &mut String, piece: &str) {
    if markdown.ends_with('`') && piece.starts_with('`') {
        markdown.push(' ');
    }
    markdown.push_str(piece);
}

/// The text before, inside and after the first pair of equal backtick runs.
fn next_code(text: &str) -> Option<(&str, &str, &str)> {
    let starts = text.match_indices('`').map(|(at, _)| at).filter(|&at| !text[..at].ends_with('`'));
    let runs: Vec<_> = starts.map(|at| at..text.len() - text[at..].trim_start_matches('`').len()).collect();
    runs.iter().enumerate().find_map(|(index, open)| {
        let close = runs[index + 1..].iter().find(|close| close.len() == open.len())?;
        let inside = &text[open.end..close.start];
        let inside = if open.len() > 1 { inside.trim() } else { inside };
        Some((&text[..open.start], inside, &text[close.end..]))
    })
}

fn words(text: &str) -> String {
    text.split(' ').map(|word| if is_live(word) { code(word) } else { escaped(word) }).collect::<Vec<_>>().join(" ")
}

/// Whether GitHub would make a link, a mention, a reference or an emoji of a word, whatever is escaped in it.
fn is_live(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let numbered = |mark| word.split(mark).skip(1).any(|rest| rest.starts_with(|next: char| next.is_ascii_digit()));
    let emoji = word.starts_with(':') && word.matches(':').count() > 1;
    ["://", "www.", "@"].iter().any(|mark| word.contains(mark)) || numbered("#") || numbered("gh-") || emoji
}

fn escaped(word: &str) -> String {
    let mut markdown = String::new();
    for (at, character) in word.char_indices() {
        let inside_name =
            || word[..at].ends_with(char::is_alphanumeric) && word[at + 1..].starts_with(char::is_alphanumeric);
        match character {
            '_' if inside_name() => markdown.push('_'),
            '`' => markdown.push_str("&#96;"),
            '\\' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '~' | '$' | '#' => markdown.extend(['\\', character]),
            _ => markdown.push(character),
        }
    }
    markdown
}

/// At the start of a line, these would open a list, a rule or an indented block.
fn opening_no_block(markdown: String) -> String {
    let after_digits = markdown.trim_start().trim_start_matches(|character: char| character.is_ascii_digit());
    let digits = markdown.trim_start().len() - after_digits.len();
    let numbered = digits > 0 && after_digits.split(' ').next().is_some_and(|mark| mark == "." || mark == ")");
    if numbered || (digits == 0 && after_digits.starts_with(['-', '+', '='])) {
        format!("{}\\{after_digits}", markdown[..markdown.len() - after_digits.len()].trim_start())
    } else if markdown.starts_with("  ") {
        markdown.trim_start().to_owned()
    } else {
        markdown
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    /// The text that a reader sees. Panics on any markup but paragraphs, code and tables.
    fn rendered(markdown: &str) -> String {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        let visible = |event| match event {
            Event::Text(text) | Event::Code(text) => text.into_string(),
            Event::Start(Tag::Paragraph | Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell) => {
                String::new()
            }
            Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Fenced(_))) | Event::End(_) => String::new(),
            other => panic!("{other:?} in {markdown:?}"),
        };
        Parser::new_ext(markdown, options).map(visible).collect()
    }

    #[test]
    fn any_text_renders_as_itself() {
        let pieces =
            "`,``,```,*,**,_,__,a,b_c,1,.,),-,+,=,#,>,<b>,</b>,[x](y),!,\\,|,~~,$,&amp;,@me,http://x, ,    ,\n,é";
        let pieces: Vec<&str> = pieces.split(',').collect();
        let mut random = fastrand::Rng::with_seed(1);
        let bare = |text: &str| text.replace([' ', '\n', '`'], "");
        for _ in 0..5000 {
            let text: String = (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(bare(&rendered(&prose(&text))), bare(&text), "{text:?}");
            assert_eq!(bare(&rendered(&format!("| |\n|-|\n| {} |", cell(&prose(&text))))), bare(&text), "{text:?}");
            assert_eq!(rendered(&code(&text)).trim(), one_line(&text).trim(), "{text:?}");
            assert_eq!(rendered(&block(&text, "text")).trim_end(), text.trim_end(), "{text:?}");
        }
    }

    #[test]
    fn links_mentions_and_references_become_code() {
        assert_eq!(prose("ask @team, see #12 or https://x.test"), "ask `@team,` see `#12` or `https://x.test`");
    }

    #[test]
    fn ordinary_names_stay_readable_in_the_source() {
        let text = "tests/test_tax.py::Tax::test_rate fails in `no-such-runner` at pkg/a.py:4.";
        assert_eq!(prose(text), text);
    }
}
