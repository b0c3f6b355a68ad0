//! The parser's state, and its steps over tokens.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use rustc_hash::FxHashMap;

use super::{
    Diagnostic, MAX_NESTING, Span,
    diagnostic::{Reporter, quote},
    lexer::{self, Kind, Token},
};
use crate::{FunctionPromises, Module, Symbol, Target};

/// How many tokens one use of a named type, attribute group or metadata node may stand for.
const MAX_EXPANSION: usize = 100_000;
/// How many such tokens, and lanes of constants, a whole file may stand for.
const MAX_FILE_EXPANSION: usize = 20_000_000;

pub(super) type Parse<T = ()> = Result<T, Diagnostic>;

/// A range of token numbers.
pub(super) type Tokens = Range<usize>;

/// What to put in place of each stretch of the text, by its start, before a compiler reads it.
pub(super) type Edits = BTreeMap<usize, (usize, &'static str)>;

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub reporter: Reporter,
    pub tokens: Vec<Token>,
    /// What is left of the item that is being read.
    pub rest: Tokens,
    /// The right-hand sides of `%type = type`, `attributes #0 =` and `!0 =`, by their spelling.
    pub definitions: FxHashMap<&'a str, Tokens>,
    pub symbols: FxHashMap<Cow<'a, str>, Symbol>,
    pub module: Module,
    /// Whose layout constant offsets follow, if that is known.
    pub layout: Option<Target>,
    /// Whether a constant's value has depended on `layout`.
    pub used_layout: bool,
    pub edits: Edits,
    /// The names of what was erased from the item that is being read.
    pub erased: BTreeSet<String>,
    /// Whether the text asks for what only its own target may have, such as a processor.
    pub is_target_specific: bool,
    /// Present while the head of a function with a body is read, where these can be checked.
    pub promises: Option<FunctionPromises>,
    /// Whether the item that is being read has a spelling that no supported `llc` takes.
    pub obsolete: bool,
    /// Header lines take more ways to write a number, and no number that does not fit.
    pub in_header: bool,
    depth: usize,
    expanded: usize,
    /// `expanded` when the outermost definition that is being read was entered.
    expansion_start: Option<usize>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            reporter: Reporter::new(text),
            tokens: Vec::new(),
            rest: 0..0,
            definitions: FxHashMap::default(),
            symbols: FxHashMap::default(),
            module: Module::default(),
            layout: None,
            used_layout: false,
            edits: Edits::new(),
            erased: BTreeSet::new(),
            is_target_specific: false,
            promises: None,
            obsolete: false,
            in_header: false,
            depth: 0,
            expanded: 0,
            expansion_start: None,
        }
    }

    /// Reads more of the text into tokens. Returns them, and where the comments are.
    pub fn lex(&mut self, span: Span) -> Parse<(Tokens, Vec<Span>)> {
        let first = self.tokens.len();
        let comments = lexer::lex(self.text, span, &self.reporter, &mut self.tokens)?;
        Ok((first..self.tokens.len(), comments))
    }

    fn token(&self, ahead: usize) -> Token {
        match self.tokens[self.rest.clone()].get(ahead) {
            Some(token) => *token,
            None => {
                let end = self.tokens[..self.rest.end].last().map_or(0, |last| last.end);
                Token { kind: Kind::End, start: end, end }
            }
        }
    }

    pub fn kind(&self) -> Kind {
        self.token(0).kind
    }

    pub fn span(&self) -> Span {
        self.token(0).span()
    }

    pub fn peek(&self) -> &'a str {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> &'a str {
        &self.text[self.token(ahead).span()]
    }

    /// Where the next token starts.
    pub fn start(&self) -> usize {
        self.span().start
    }

    /// From `start` to the end of the last token that was taken.
    pub fn since(&self, start: usize) -> Span {
        let end = self.tokens[..self.rest.start].last().map_or(0, |last| last.end as usize);
        start..end.max(start)
    }

    pub fn span_of(&self, tokens: &Tokens) -> Span {
        self.tokens[tokens.start].start as usize..self.tokens[tokens.end - 1].end as usize
    }

    pub fn starts_line(&self) -> bool {
        self.text[self.since(0).end..self.start()].contains(['\n', '\r'])
    }

    pub fn bump(&mut self) -> &'a str {
        let spelling = self.peek();
        self.rest.next();
        spelling
    }

    pub fn eat(&mut self, spelling: &str) -> bool {
        let found = self.peek() == spelling;
        if found {
            self.bump();
        }
        found
    }

    /// Takes a comma and `spelling`, if both come next.
    pub fn eat_after_comma(&mut self, spelling: &str) -> bool {
        self.peek_at(1) == spelling && self.eat(",") && self.eat(spelling)
    }

    pub fn expect(&mut self, spelling: &str) -> Parse {
        if self.eat(spelling) { Ok(()) } else { Err(self.expected(&format!("`{spelling}`"))) }
    }

    pub fn expect_end(&self) -> Parse {
        if self.kind() == Kind::End { Ok(()) } else { Err(self.expected("nothing more")) }
    }

    pub fn take(&mut self, kind: Kind, what: &str) -> Parse<&'a str> {
        if self.kind() == kind { Ok(self.bump()) } else { Err(self.expected(what)) }
    }

    /// Takes the next token if it reads as a `T`: a keyword of an enum, or a number.
    pub fn read<T: std::str::FromStr>(&mut self, what: &str) -> Parse<T> {
        let value = self.peek().parse().map_err(|_| self.expected(what))?;
        self.bump();
        Ok(value)
    }

    /// Items with commas between them, and the `close` that ends them.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parse<T>,
    ) -> Parse<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")").map(|()| value)
    }

    /// Passes over a group in parentheses or braces, if one comes next.
    pub fn skip_group(&mut self, open: &str, close: &str) -> Parse {
        let mut depth = usize::from(self.eat(open));
        while depth > 0 {
            if self.kind() == Kind::End {
                return self.expect(close);
            }
            let spelling = self.bump();
            depth = depth + usize::from(spelling == open) - usize::from(spelling == close);
        }
        Ok(())
    }

    /// Guards each recursive step of the grammar.
    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        if self.depth == MAX_NESTING {
            let message = format!("types and constants may nest at most {MAX_NESTING} deep");
            return Err(self.reporter.unsupported(self.span(), message));
        }
        self.depth += 1;
        let value = inside(self);
        self.depth -= 1;
        value
    }

    /// Reads the definition of the name at `span`, then goes on from here.
    pub fn follow<T>(
        &mut self,
        span: Span,
        inside: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<T> {
        let name = &self.text[span.clone()];
        let Some(definition) = self.definitions.get(name).cloned() else {
            return Err(self.reporter.invalid(span, format!("{} is not defined", quote(name))));
        };
        let outer_start = self.expansion_start;
        let start = outer_start.unwrap_or(self.expanded);
        if self.expanded - start + definition.len() > MAX_EXPANSION {
            let message = format!("a definition may stand for at most {MAX_EXPANSION} tokens");
            return Err(self.reporter.unsupported(span, message));
        }
        self.expand(definition.len())?;
        self.expansion_start = Some(start);
        let rest = std::mem::replace(&mut self.rest, definition);
        let value = self.nested(inside);
        (self.rest, self.expansion_start) = (rest, outer_start);
        value
    }

    /// Accounts for work and memory that the length of the text does not show.
    pub fn expand(&mut self, parts: usize) -> Parse {
        self.expanded += parts;
        if self.expanded <= MAX_FILE_EXPANSION {
            return Ok(());
        }
        let message = format!(
            "a file's types and constants may stand for at most {MAX_FILE_EXPANSION} parts"
        );
        Err(self.reporter.unsupported(self.span(), message))
    }

    /// Keeps what was taken since `start` from any compiler that reads the text.
    pub fn erase(&mut self, start: usize) {
        self.erase_span(self.since(start));
    }

    /// Its first word is what the user is told.
    pub fn erase_span(&mut self, span: Span) {
        let words = self.text[span.clone()].split(|c: char| c.is_whitespace() || ",(=".contains(c));
        self.erased.extend(words.filter(|word| !word.is_empty()).take(1).map(str::to_owned));
        self.omit(span);
    }

    /// Erases what is not worth telling of, since it changes no function's code.
    pub fn omit(&mut self, span: Span) {
        if !span.is_empty() {
            self.edits.insert(span.start, (span.end, ""));
        }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = if self.kind() == Kind::End { "the end".into() } else { quote(self.peek()) };
        self.reporter.invalid(self.span(), format!("expected {what}, found {found}"))
    }

    /// Blames what was taken since `start`.
    pub fn invalid(&self, start: usize, message: impl Into<String>) -> Diagnostic {
        self.reporter.invalid(self.since(start), message)
    }

    /// Names what was taken since `start` as a `thing` that is outside the subset.
    pub fn unsupported(&self, start: usize, thing: &str) -> Diagnostic {
        self.unsupported_at(self.since(start), thing)
    }

    /// The same of the next token.
    pub fn unsupported_next(&self, thing: &str) -> Diagnostic {
        self.unsupported_at(self.span(), thing)
    }

    pub fn unsupported_at(&self, span: Span, thing: &str) -> Diagnostic {
        let message = format!("the {thing} {} is not supported", quote(&self.text[span.clone()]));
        self.reporter.unsupported(span, message)
    }
}
