//! Keeps text from a pull request plain: on one line, visible, and of a bounded length.

/// Spells out the characters that would move a cursor, break a line or reorder what is shown.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => line.push_str("    "),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => line.extend(character.escape_default()),
            '\u{feff}' => {}
            _ if character.is_control() => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
    line
}

/// One line that holds no workflow command, provided that something else opens it.
/// The Actions runner obeys `##[command]` anywhere in a line, and `::command` at its start.
pub fn for_log(text: &str) -> String {
    one_line(text).replace("##[", "## [")
}

/// At most `limit` characters, with an ellipsis for the rest.
pub fn clip(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A path as part of a URL.
pub fn url_path(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
