/// Text from a guest or a user as one line of at most `max_bytes`, safe for a log or a terminal.
pub fn printable(text: &str, max_bytes: usize) -> String {
    const CUT: &str = "...";
    let mut line = String::new();
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => line.push(' '),
            _ if c.is_control() || moves_text(c) => line.extend(c.escape_unicode()),
            _ => line.push(c),
        }
        if line.len() > max_bytes {
            line.truncate(line.floor_char_boundary(max_bytes.saturating_sub(CUT.len())));
            line.push_str(CUT);
            break;
        }
    }
    line
}

/// Line separators and direction overrides, which can disguise what a line says.
fn moves_text(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A guest's or a user's value, to be quoted in a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", printable(text, 100))
}
