//! Text as editors, shells and templates leave it.

/// Decodes UTF-8, or the UTF-16 that Windows PowerShell writes, without its byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Option<String> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}

/// Drops the whitespace and the quotes around a value that can itself contain neither.
pub(crate) fn unwrapped(text: &str) -> &str {
    let text = text.trim();
    let unquoted = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    unquoted('"').or_else(|| unquoted('\'')).unwrap_or(text).trim()
}

/// The label and content of each PEM block, whatever became of its line breaks. A block that is
/// cut short or is not base64 has no content.
pub(crate) fn pem_blocks(text: &str) -> impl Iterator<Item = (&str, Option<Vec<u8>>)> {
    text.split("-----BEGIN ").skip(1).map(|block| {
        let (label, rest) = block.split_once("-----").unwrap_or((block, ""));
        (label, rest.split_once("-----END ").and_then(|(body, _)| base64(body)))
    })
}

/// Decodes base64 that is broken by whitespace or by escaped line breaks.
pub(crate) fn base64(text: &str) -> Option<Vec<u8>> {
    use base64::Engine;

    let mut compact = text.replace("\\r", "").replace("\\n", "");
    compact.retain(|c| !c.is_whitespace() && c != '\\');
    base64::prelude::BASE64_STANDARD.decode(compact).ok()
}
