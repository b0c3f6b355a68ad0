//! Puts a stranger's text into Markdown so that it stays text.

use super::one_line;

/// Text that Markdown shows as it is, in a paragraph or a table.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        escaped.extend("\\`*_[]<>|&~#@!$".contains(c).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

pub fn code_list(items: &[String]) -> String {
    items.iter().map(|item| code(item)).collect::<Vec<_>>().join(", ")
}

pub fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", one_line(text))
}

pub fn block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// More backticks than any run of them in `text`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_fence() {
        assert_eq!(block("text", "a\n```\n# b"), "````text\na\n```\n# b\n````\n");
        assert_eq!(code("a`b\nc"), "`` a`b c ``");
        assert_eq!(escape("<b>|@f"), r"\<b\>\|\@f");
    }
}
