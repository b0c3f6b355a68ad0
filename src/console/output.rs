//! The one place where text leaves through standard output and standard error.
//!
//! Messages quote strangers' files: their comments, names and paths, and what compilers say of
//! them. Whatever a terminal or a CI runner would act on is escaped here as LLVM escapes a byte,
//! `\1B`, so that quoted IR keeps its meaning. Colour is added afterwards.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

/// GitHub and Azure act on these anywhere in a line.
const COMMAND_MARKS: [&str; 2] = ["##[", "##vso["];

/// Writes a line of progress. A closed standard error is no reason to stop testing.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", for_stream(&io::stderr(), line));
}

/// Writes a command's result.
pub fn print(text: impl AsRef<str>) -> io::Result<()> {
    print_verbatim(for_stream(&io::stdout(), text.as_ref()))
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let json = escape(&serde_json::to_string_pretty(value)?, |text, c| {
        write!(text, "\\u{:04x}", u32::from(c))
    });
    print_verbatim(json + "\n")
}

/// Writes what is no text, or holds nothing of any file. A reader that has seen enough, such as
/// `head`, is no error.
pub fn print_verbatim(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Writes one of phidiff's own commands to GitHub's runner. `rest` follows the first `::`.
pub fn workflow_command(rest: &str, to_stderr: bool) -> io::Result<()> {
    let line = format!("::{}\n", inert(rest).replace('\n', " "));
    if to_stderr { io::stderr().write_all(line.as_bytes()) } else { print_verbatim(line) }
}

/// The text without anything that a terminal or a CI runner acts on.
pub fn inert(text: &str) -> String {
    escape(text, |text, c| {
        c.encode_utf8(&mut [0; 4]).bytes().try_for_each(|byte| write!(text, "\\{byte:02X}"))
    })
}

fn escape(text: &str, write: impl Fn(&mut String, char) -> std::fmt::Result) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut starts_line = true;
    for (at, c) in text.char_indices() {
        let is_active = match c {
            '\n' | '\t' => false,
            ':' => starts_line && text[at..].starts_with("::"),
            '[' => COMMAND_MARKS.iter().any(|mark| text[..=at].ends_with(mark)),
            // These break a line, or reorder it on the screen.
            '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' => true,
            _ => c.is_control(),
        };
        if is_active {
            write(&mut escaped, c).expect("a string takes any text");
        } else {
            escaped.push(c);
        }
        starts_line = c == '\n' || starts_line && c.is_whitespace();
    }
    escaped
}

fn for_stream(stream: &impl IsTerminal, text: &str) -> String {
    let text = inert(text);
    if stream.is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        text.split_inclusive('\n').map(coloured).collect()
    } else {
        text
    }
}

/// Colours the heading, the margin and the carets of a diagnostic.
fn coloured(line: &str) -> String {
    let paint = |colour: u8, text: &str| format!("\x1b[1;{colour}m{text}\x1b[0m");
    let (red, blue) = (31, 34);
    let is_margin = |text: &str| text.chars().all(|c| c == ' ' || c.is_ascii_digit());
    match (line.split_once(": "), line.split_once('│')) {
        (Some((head, rest)), _) if head == "error" || head.starts_with("error[") => {
            format!("{}: {rest}", paint(red, head))
        }
        (_, Some((margin, rest))) if is_margin(margin) => {
            let is_label = rest.trim_start().starts_with('^');
            paint(blue, &format!("{margin}│"))
                + &if is_label { paint(red, rest) } else { rest.into() }
        }
        _ => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_be_acted_on_is_escaped() {
        let plain = "llvm::sys::f\ta[0] ## é\n: x\n";
        assert_eq!(inert(plain), plain);
        let active = "::a\n \t::b\r::c x##[d] \x1b[2J \u{9b}";
        assert_eq!(inert(active), "\\3A:a\n \t\\3A:b\\0D::c x##\\5Bd] \\1B[2J \\C2\\9B");
    }
}
