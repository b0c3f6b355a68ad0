//! The `llc` commands in the `; RUN:` lines of a test in LLVM's style. Nothing here is executed:
//! a line gives only a triple and options, never a program or a file.

use logos::Logos;

use super::{Span, attributes::listed};
use crate::take_triple;

/// Options that change only what `llc` prints or writes, or that phidiff always gives.
const OUTPUT_OPTIONS: &str = "M aarch64-neon-syntax asm-show-inst asm-verbose data-sections debug \
    debug-only debug-pass fast-isel-abort fast-isel-report-on-fallback filetype filter-print-funcs \
    function-sections no-integrated-as o opaque-pointers output-asm-variant riscv-arch-reg-names \
    riscv-no-aliases show-mc-encoding simplify-mir stats stop-after stop-before time-passes \
    x86-asm-syntax";
const OUTPUT_FAMILIES: [&str; 2] = ["pass-remarks", "print-"];

/// Commands that hand the file to `llc` with its meaning unchanged.
const CARRIERS: &str = "cat llvm-as llvm-dis";

/// One `llc` command.
#[derive(Clone, Debug, PartialEq)]
pub struct RunLine {
    /// The first line of the command.
    pub span: Span,
    /// What it compiles for: from its options, or else the module's `target triple`.
    pub triple: Option<String>,
    /// The options that steer code generation, each as one word.
    pub flags: String,
    /// Whether `not` stands before it.
    pub expects_failure: bool,
    /// Whether it reads this file, and not what another tool has made of it.
    pub reads_file: bool,
}

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
enum Shell {
    /// With the braces of lit's `%if`.
    #[regex(r"\|\|?|&&|[;()]|%[{}]", priority = 10)]
    Separator,
    /// The next word is its file.
    #[regex("[0-9&]?>>?|<")]
    Redirection,
    #[regex("[0-9]?>&[0-9-]")]
    Duplication,
    #[regex(r#"([^\s|&;()<>"']|"[^"]*"|'[^']*')+"#)]
    Word,
}

/// The commands of a file, with the lines that continue one joined to it.
#[derive(Default)]
pub(super) struct Script(Vec<(Span, String)>);

impl Script {
    pub fn read(text: &str, comments: &[Span]) -> Self {
        let (mut lines, mut continues): (Vec<(Span, String)>, _) = (Vec::new(), false);
        for comment in comments {
            let words = text[comment.clone()].trim_start_matches([';', ' ', '\t']);
            let Some((key, command)) = words.split_once(':') else { continue };
            if !key.eq_ignore_ascii_case("RUN") {
                continue;
            }
            let open = command.trim_end().strip_suffix('\\');
            match lines.last_mut().filter(|_| continues) {
                Some((_, earlier)) => *earlier += open.unwrap_or(command),
                None => lines.push((comment.clone(), open.unwrap_or(command).to_owned())),
            }
            continues = open.is_some();
        }
        Self(lines)
    }

    /// The words that start FileCheck's lines, which may well be `CALL` or `TARGET`.
    pub fn check_prefixes(&self) -> impl Iterator<Item = &str> {
        let lists = self.0.iter().flat_map(|(_, line)| line.split("-check-prefix").skip(1));
        let lists = lists.filter_map(|rest| {
            let rest = rest.strip_prefix("es").unwrap_or(rest);
            rest.trim_start_matches('=').split_whitespace().next()
        });
        lists.flat_map(|list| list.trim_matches(['"', '\'']).split(','))
    }

    pub fn llc_commands(&self, module_triple: Option<&str>) -> Vec<RunLine> {
        let mut found = Vec::new();
        for (span, line) in &self.0 {
            let mut carries_file = false;
            for Command { words, names_file } in commands(line) {
                let is_wrapper =
                    |word: &&String| listed("not --crash env", word) || word.contains('=');
                let (wrappers, words) = words.split_at(words.iter().take_while(is_wrapper).count());
                let Some((program, arguments)) = words.split_first() else { continue };
                carries_file |= names_file;
                if is_llc(program) {
                    let mut options = options(arguments);
                    let triple = take_triple(&mut options, module_triple);
                    found.push(RunLine {
                        span: span.clone(),
                        triple,
                        flags: options.join(" "),
                        expects_failure: wrappers.iter().any(|word| word == "not"),
                        reads_file: carries_file,
                    });
                }
                carries_file &= listed(CARRIERS, program);
            }
        }
        found
    }
}

/// A program and its arguments, without redirections.
#[derive(Default)]
struct Command {
    words: Vec<String>,
    names_file: bool,
}

fn commands(line: &str) -> Vec<Command> {
    let (mut commands, mut command, mut previous) = (Vec::new(), Command::default(), None);
    for (token, span) in Shell::lexer(line).spanned() {
        match token {
            Ok(Shell::Separator) => commands.push(std::mem::take(&mut command)),
            Ok(Shell::Word) => {
                let word = line[span].replace(['"', '\''], "");
                command.names_file |= is_input(&word) && !word.contains("%t");
                command.words.extend((previous != Some(Shell::Redirection)).then_some(word));
            }
            Ok(Shell::Redirection | Shell::Duplication) | Err(()) => {}
        }
        previous = token.ok();
    }
    commands.push(command);
    commands
}

fn is_llc(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program).trim_start_matches('%');
    name.strip_prefix("llc").is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '_']))
}

fn is_input(word: &str) -> bool {
    !word.starts_with('-') && (word == "%s" || word.ends_with(".ll"))
}

/// `-mcpu znver2` becomes `-mcpu=znver2`. Any other loose word stays, and is no known option.
fn options(arguments: &[String]) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    let mut takes_value = false;
    for word in arguments {
        let is_file = word == "-" || is_input(word) || word.starts_with("%t");
        let follows_mattr = options.last().is_some_and(|last| last.ends_with("-mattr"));
        let is_value = takes_value && !is_file && (follows_mattr || !word.starts_with('-'));
        match options.last_mut() {
            Some(option) if is_value => *option += &format!("={word}"),
            _ if is_file => {}
            _ => options.push(word.clone()),
        }
        takes_value = !is_file && !is_value && word.starts_with('-') && !word.contains('=');
    }
    options.retain(|option| {
        let Some(option) = option.strip_prefix('-').map(|it| it.trim_start_matches('-')) else {
            return true;
        };
        let name = option.split_once('=').map_or(option, |(name, _)| name);
        let is_output = listed(OUTPUT_OPTIONS, name)
            || OUTPUT_FAMILIES.iter().any(|family| name.starts_with(family));
        !is_output && option != "verify-machineinstrs"
    });
    options
}
