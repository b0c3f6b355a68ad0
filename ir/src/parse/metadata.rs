//! Metadata on instructions and symbols, treated as [attributes](super::attributes) are.

use super::{
    attributes::listed,
    cursor::{Parse, Parser},
    lexer::{self, Kind},
};
use crate::{Flags, Promises};

const HARMLESS: &str = "DIAssignID annotation dbg nosanitize prof srcloc type unpredictable";

const ON_LOADED_VALUES: &str = "!align !dereferenceable !nonnull !noundef !range";

/// Some of these are modelled on loads and stores.
const ERASED: &str = "alias.scope align callees dereferenceable dereferenceable_or_null \
    invariant.group invariant.load llvm.access.group llvm.loop llvm.mem.parallel_loop_access \
    noalias nonnull nontemporal noundef range tbaa tbaa.struct";

/// What may follow `llvm.loop.` in a loop's metadata that is passed on. Other properties promise
/// independent iterations, or let the vectoriser reorder floating-point arithmetic.
const HARMLESS_LOOP_PROPERTIES: &str = "align estimated_trip_count isvectorized mustprogress \
    peeled.count unroll.count unroll.disable unroll.enable unroll.full unroll.runtime.disable \
    unswitch.partial.disable";

/// A larger node is erased unread.
const MAX_LOOP_TOKENS: usize = 1000;

impl Parser<'_> {
    /// The `, !kind !node` after an instruction.
    pub fn attachments(&mut self) -> Parse {
        self.access_attachments(Flags::empty(), None).map(drop)
    }

    /// The same after a memory access. Returns those of the `modelled` flags that it has. What
    /// they say of a loaded value goes into `promises`.
    pub fn access_attachments(
        &mut self,
        modelled: Flags,
        mut promises: Option<&mut Promises>,
    ) -> Parse<Flags> {
        let mut flags = Flags::empty();
        while self.peek() == "," && self.peek_at(1).starts_with('!') {
            let start = self.start();
            self.bump();
            let flag = Flags::METADATA.iter().find(|(_, (kind, _))| *kind == self.peek());
            match (flag, &mut promises) {
                (Some((flag, _)), _) if modelled.contains(*flag) => {
                    flags |= *flag;
                    self.bump();
                    self.skip_node()?;
                }
                (_, Some(promises)) if listed(ON_LOADED_VALUES, self.peek()) => {
                    self.load_promise(promises)?;
                }
                _ => self.attachment(start)?,
            }
        }
        Ok(flags)
    }

    /// One `!kind !node`, which is erased from `start` on if it has to be.
    pub fn attachment(&mut self, start: usize) -> Parse {
        let kind = self.peek().trim_start_matches('!');
        if !listed(HARMLESS, kind) && !listed(ERASED, kind) {
            return Err(self.unsupported_next("metadata"));
        }
        self.bump();
        let is_harmless = listed(HARMLESS, kind) || kind == "llvm.loop" && self.is_harmless_loop();
        self.skip_node()?;
        if !is_harmless {
            self.erase(start);
        }
        Ok(())
    }

    fn skip_node(&mut self) -> Parse {
        match self.take(Kind::Metadata, "a metadata node")? {
            "!" => self.skip_group("{", "}"),
            _ => self.skip_group("(", ")"),
        }
    }

    /// Whether the next token names a loop's node, all of whose properties are harmless.
    fn is_harmless_loop(&mut self) -> bool {
        let words = |name: &str| {
            let tokens = self.tokens[self.definitions.get(name)?.clone()].iter();
            Some(tokens.map(|token| &self.text[token.span()]).collect::<Vec<_>>())
        };
        let is_harmless = |word: &&str| {
            let name = lexer::name(word);
            let property = name.strip_prefix("llvm.loop.").unwrap_or_default();
            !word.starts_with('"') || listed(HARMLESS_LOOP_PROPERTIES, property)
        };
        let Some(node) = words(self.peek()) else { return false };
        let inner = node.iter().filter_map(|word| words(word)).flatten();
        let seen: Vec<_> = inner.take(MAX_LOOP_TOKENS).chain(node.iter().copied()).collect();
        let is_harmless = seen.len() < MAX_LOOP_TOKENS && seen.iter().all(is_harmless);
        self.expand(seen.len()).is_ok() && is_harmless
    }

    fn load_promise(&mut self, promises: &mut Promises) -> Parse {
        let (start, kind) = (self.start(), self.bump());
        match (kind, &self.metadata_numbers()?[..]) {
            ("!nonnull", []) => promises.non_null = true,
            ("!noundef", []) => promises.no_undef = true,
            ("!align", [bytes]) => promises.align = u32::try_from(*bytes).ok().or(Some(0)),
            ("!dereferenceable", [bytes]) => promises.dereferenceable = *bytes as u64,
            ("!range", bounds) if bounds.len() % 2 == 0 => {
                promises.ranges = bounds.chunks(2).map(|pair| (pair[0], pair[1])).collect();
            }
            _ => return Err(self.invalid(start, format!("this node does not suit `{kind}`"))),
        }
        Ok(())
    }

    fn metadata_numbers(&mut self) -> Parse<Vec<u128>> {
        self.eat("metadata");
        let span = self.span();
        if self.take(Kind::Metadata, "a metadata node")? != "!" {
            return self.follow(span, Self::metadata_numbers);
        }
        self.expect("{")?;
        self.list("}", |parser| parser.value_type().and_then(|ty| parser.plain_number(ty)))
    }
}
