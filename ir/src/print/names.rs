//! The names of a body's values and blocks, which share one namespace in the text.

use std::fmt::{self, Display};

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::identifier;
use crate::{BlockId, Body, Value, ValueData};

/// A distinct name for each variable and block of a body, as the printer spells it.
#[derive(Default)]
pub struct LocalNames {
    /// Both tables are empty for a body without any name, whose ids cannot clash.
    values: SecondaryMap<Value, Option<String>>,
    blocks: SecondaryMap<BlockId, Option<String>>,
}

impl LocalNames {
    pub fn new(body: &Body) -> Self {
        let mut names = Self::default();
        let variables = || {
            body.values.iter().filter_map(|(value, data)| match data {
                ValueData::Variable { name, .. } => Some((value, name.as_deref())),
                ValueData::Constant(_) => None,
            })
        };
        let blocks = || body.blocks.iter().map(|(id, block)| (id, block.name.as_deref()));
        if variables().all(|(_, name)| name.is_none()) && blocks().all(|(_, name)| name.is_none()) {
            return names;
        }
        let mut namespace = Namespace::default();
        for (block, name) in blocks() {
            names.blocks[block] = Some(namespace.claim(name, 'b', block.index()));
        }
        for (value, name) in variables() {
            names.values[value] = Some(namespace.claim(name, 'v', value.index()));
        }
        names
    }

    /// A variable's name, without the `%`.
    pub fn value(&self, value: Value) -> impl Display {
        spell(self.values[value].as_deref(), 'v', value.index())
    }

    /// A block's name, without the `%`.
    pub fn block(&self, block: BlockId) -> impl Display {
        spell(self.blocks[block].as_deref(), 'b', block.index())
    }
}

fn spell(name: Option<&str>, letter: char, index: usize) -> impl Display {
    fmt::from_fn(move |f| match name {
        Some(name) => identifier("", name).fmt(f),
        None => write!(f, "{letter}{index}"),
    })
}

#[derive(Default)]
struct Namespace {
    taken: FxHashSet<String>,
    last_suffix: FxHashMap<String, u32>,
}

impl Namespace {
    /// LLVM wants numbered names in sequence, so those get the letter too.
    fn claim(&mut self, name: Option<&str>, letter: char, index: usize) -> String {
        let stem = match name {
            None => format!("{letter}{index}"),
            Some(name) if name.bytes().all(|c| c.is_ascii_digit()) => format!("{letter}{name}"),
            Some(name) => name.to_owned(),
        };
        let mut candidate = stem.clone();
        while !self.taken.insert(candidate.clone()) {
            let suffix = self.last_suffix.entry(stem.clone()).or_default();
            *suffix += 1;
            candidate = format!("{stem}.{suffix}");
        }
        candidate
    }
}
