//! The comment lines that make a file a case.

use rustc_hash::FxHashMap;

use super::{
    Diagnostic, Span, Spanned,
    cursor::{Parse, Parser},
    diagnostic::quote,
    header_key::{Comment, Key, classify},
    lexer::{self, Kind},
    run_lines::{RunLine, Script},
};
use crate::{Call, Constant, Rival, Symbol, Target, Triple, Type};

/// What a file says about the compiler to test.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub backend: Option<Spanned<String>>,
    pub target: Option<Spanned<Target>>,
    /// One configuration for each `flags` line.
    pub flags: Vec<Spanned<String>>,
    /// The module's `target triple`.
    pub triple: Option<String>,
    pub runs: Vec<RunLine>,
}

impl Header {
    /// The targets that the file was written for, with `None` for one that phidiff does not know.
    pub(super) fn own_targets(&self) -> Vec<Option<Target>> {
        let triples = self.runs.iter().map(|run| &run.triple).chain([&self.triple]).flatten();
        let mut targets: Vec<_> =
            triples.map(|triple| Some(triple.parse::<Triple>().ok()?.target)).collect();
        if targets.is_empty() {
            targets.extend(self.target.iter().map(|target| Some(target.value)));
        }
        targets
    }
}

/// Why each symbol that was left out is invalid or unsupported.
type Skipped = FxHashMap<Symbol, Diagnostic>;

/// A comment of the form `; key: value` on a line of its own. The span is the value's.
pub(super) type Line = Spanned<Key>;

impl Parser<'_> {
    /// The settings that the comments hold, and their header lines.
    pub fn header(&self, comments: &[Span], triple: Option<String>) -> Parse<(Header, Vec<Line>)> {
        let script = Script::read(self.text, comments);
        let prefixes: Vec<_> = script.check_prefixes().collect();
        let lines = comments.iter().filter_map(|it| self.header_line(it, &prefixes).transpose());
        let lines: Vec<_> = lines.collect::<Parse<_>>()?;
        let runs = script.llc_commands(triple.as_deref());
        let mut header = Header { triple, runs, ..Header::default() };
        let mut seen = Vec::new();
        for Spanned { value: key, span } in lines.iter().cloned() {
            if !matches!(key, Key::Flags | Key::Call) {
                if seen.contains(&key) {
                    return Err(self.reporter.invalid(span, format!("a second `{key}` line")));
                }
                seen.push(key);
            }
            let value = self.text[span.clone()].replace('\t', " ");
            match key {
                Key::Backend => {
                    header.backend = Some(Spanned { value: value.to_lowercase(), span });
                }
                Key::Flags => header.flags.push(Spanned { value, span }),
                Key::Target => match value.to_lowercase().parse::<Target>() {
                    Ok(value) => header.target = Some(Spanned { value, span }),
                    Err(error) => return Err(self.reporter.invalid(span, error.to_string())),
                },
                Key::Call | Key::Noise | Key::Rival => {}
            }
        }
        Ok((header, lines))
    }

    fn header_line(&self, comment: &Span, check_prefixes: &[&str]) -> Parse<Option<Line>> {
        let before = self.text[..comment.start].trim_end_matches([' ', '\t', '\u{FEFF}']);
        let starts_line = before.is_empty() || before.ends_with(['\n', '\r']);
        let whole = &self.text[comment.clone()];
        let (key, value) = match classify(whole, starts_line, check_prefixes) {
            Comment::Prose => return Ok(None),
            Comment::Header(key, value) => (key, value),
            Comment::NearMiss(key, value) => {
                let meant = quote(&format!("; {key}: {value}"));
                let place = if starts_line { "" } else { " on a line of its own" };
                let message = format!("this is almost a header line: did you mean {meant}{place}?");
                return Err(self.reporter.invalid(comment.clone(), message));
            }
        };
        if let Some(at) = whole.find(|c: char| c.is_whitespace() && !c.is_ascii()) {
            return Err(lexer::stray_character(self.text, comment.start + at, &self.reporter));
        }
        let start = comment.end - value.len();
        Ok(Some(Spanned { value: key, span: start..start + value.trim_end().len() }))
    }

    /// Reads the value of a header line as tokens.
    pub fn header_value<T>(
        &mut self,
        span: Span,
        read: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<T> {
        (self.rest, self.in_header) = (self.lex(span.clone())?.0, true);
        if self.rest.is_empty() {
            return Err(self.reporter.invalid(span, "this header line has no value"));
        }
        let value = read(self)?;
        self.expect_end().map(|()| value)
    }

    /// `@f(i32 4) == 12`. A call of a function that was skipped is skipped with it.
    pub fn call_line(&mut self, skipped: &Skipped) -> Parse<Option<Call>> {
        let start = self.start();
        let function = match self.symbol()? {
            symbol if skipped.contains_key(&symbol) => {
                self.rest.start = self.rest.end;
                return Ok(None);
            }
            Symbol::Function(id) if self.module.functions[id].body.is_some() => id,
            _ => return Err(self.invalid(start, "this is no function that the file defines")),
        };
        let signature = self.module.functions[function].signature.clone();
        let count = signature.params.len();
        let miscounted =
            format!("the function takes {count} argument{}", if count == 1 { "" } else { "s" });
        let mut params = signature.params.iter();
        self.expect("(")?;
        let args = self.list(")", |parser| {
            let param = params.next().ok_or_else(|| parser.invalid(start, &miscounted))?;
            parser.header_constant(param.ty, skipped)
        })?;
        if args.len() < signature.params.len() {
            return Err(self.invalid(start, miscounted));
        }
        let expected = match (self.eat("=="), signature.result) {
            (false, _) => None,
            (true, Some(result)) => Some(self.header_constant(result.ty, skipped)?),
            (true, None) => return Err(self.invalid(start, "the function returns nothing")),
        };
        Ok(Some(Call { function, args, expected }))
    }

    fn header_constant(&mut self, ty: Type, skipped: &Skipped) -> Parse<Constant> {
        let constant = self.constant_of(ty)?;
        let mut cause = None;
        constant.for_each_symbol(&mut |symbol| cause = cause.or(skipped.get(&symbol)));
        cause.cloned().map_or(Ok(constant), Err)
    }

    pub fn noise_line(&mut self) -> Parse<u64> {
        self.plain_number(Type::I64).map(|bits| bits as u64)
    }

    /// `@cell + 8 = i32 5`, where the offset may be left out.
    pub fn rival_line(&mut self, skipped: &Skipped) -> Parse<Rival> {
        let start = self.start();
        let global = match self.symbol()? {
            symbol @ Symbol::Global(id) if !skipped.contains_key(&symbol) => id,
            _ => return Err(self.invalid(start, "the rival needs a supported global to write")),
        };
        let has_offset = self.eat("+") || self.kind() == Kind::Integer;
        let offset = if has_offset { self.read("an offset")? } else { 0 };
        self.expect("=")?;
        let (start, ty) = (self.start(), self.value_type()?);
        if !ty.is_scalar() {
            return Err(self.invalid(start, "the rival writes a scalar"));
        }
        Ok(Rival { global, offset, value: self.header_constant(ty, skipped)? })
    }
}
