//! Records memory as it stands at each call to a declared function.
//!
//! The compiler must assume that a declared function reads all that it can reach:
//!
//! - the external globals;
//! - an internal global, once its address has been passed out or lies in memory that is visible;
//! - a stack object that an argument points into.
//!
//! Anything else it may keep in registers. To stay cheap, a word of a global is recorded only at
//! the last call before a write to it and at the first call after. That shows a store that is
//! dropped, or moved across a call in either direction.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use phidiff_ir::{EntityRef, GlobalId, Linkage, Module, Symbol};

use crate::interpreter::memory::{Access, Byte, Format, Memory, Place};
use crate::reference::{DeclaredCall, GLOBALS_BASE, LaneValue, Object, VisibleWord};

const WORD: usize = 8;
/// The most bytes that are recorded of one write or object.
const MAX_SPAN: usize = 1024;
/// About the most words that are recorded in one run.
const MAX_WORDS: usize = 4096;

pub struct Visibility {
    pointer: Format,
    has_declared_functions: bool,
    visible_at_start: FixedBitSet,
    /// By global.
    visible: FixedBitSet,
    /// The offsets of the words that the next call is to record, and the same by word.
    due: Vec<usize>,
    is_due: FixedBitSet,
    words_left: usize,
}

impl Visibility {
    pub fn new(module: &Module, memory: &Memory, pointer: Format, calls_declared: bool) -> Self {
        let mut visible = FixedBitSet::with_capacity(module.globals.len());
        let external = module.globals.iter().filter(|(_, it)| it.linkage == Linkage::External);
        let mut reached: Vec<_> = external.map(|(global, _)| global).collect();
        while let Some(global) = reached.pop() {
            if !visible.put(global.index()) {
                module.for_each_reference(Symbol::Global(global), |symbol| {
                    if let Symbol::Global(named) = symbol {
                        reached.push(named);
                    }
                });
            }
        }
        Self {
            pointer,
            has_declared_functions: calls_declared,
            visible_at_start: visible.clone(),
            visible,
            due: Vec::new(),
            is_due: FixedBitSet::with_capacity(memory.map.size() / WORD),
            words_left: 0,
        }
    }

    /// Starts a run, in which nothing is recorded unless `records`.
    pub fn reset(&mut self, records: bool) {
        self.visible.clone_from(&self.visible_at_start);
        self.due.drain(..).for_each(|offset| self.is_due.remove(offset / WORD));
        self.words_left = if records && self.has_declared_functions { MAX_WORDS } else { 0 };
    }

    /// Runs before a write to these offsets of global memory.
    #[inline]
    pub fn before_write(
        &mut self,
        memory: &Memory,
        bytes: Range<usize>,
        last_call: Option<&mut DeclaredCall>,
    ) {
        let global = || memory.map.global_at(GLOBALS_BASE + bytes.start as u64);
        if self.words_left == 0 || !global().is_some_and(|it| self.visible[it.index()]) {
            return;
        }
        let first_new = self.due.len();
        self.make_due(bytes);
        if let Some(call) = last_call {
            let words = self.due[first_new..].iter().map(|at| (*at, global_word(memory, *at)));
            call.memory.extend(words.filter_map(|(at, bytes)| recorded(None, at as i32, bytes)));
        }
    }

    /// Runs at a call to a declared function. `args` gives each lane, after its argument's index if
    /// that is a scalar of a pointer's width.
    pub fn at_call(
        &mut self,
        memory: &Memory,
        args: impl Iterator<Item = (Option<u16>, LaneValue)>,
    ) -> Vec<VisibleWord> {
        let mut words = Vec::new();
        for (argument, lane) in args {
            self.reveal(memory, lane);
            if let (Some(_), Some((start, bytes))) = (argument, self.pointee(memory, lane)) {
                for (offset, bytes) in (start..).step_by(WORD).zip(bytes.chunks(WORD)) {
                    self.words_left = self.words_left.saturating_sub(1);
                    self.reveal_pointees(memory, bytes);
                    words.extend(recorded(argument, offset, bytes));
                }
            }
        }
        while let Some(offset) = self.due.pop() {
            self.is_due.remove(offset / WORD);
            let bytes = global_word(memory, offset);
            self.reveal_pointees(memory, bytes);
            words.extend(recorded(None, offset as i32, bytes));
        }
        words
    }

    /// The bytes around an address in a living stack object, and how far from it they start.
    fn pointee<'m>(&self, memory: &'m Memory, lane: LaneValue) -> Option<(i32, &'m [Byte])> {
        let LaneValue::Address { object: object @ Object::Stack(id), bits } = lane else {
            return None;
        };
        let size = u64::from(memory.stack.object(id).size);
        (self.words_left > 0 && bits <= size).then_some(())?;
        let start = bits.saturating_sub(MAX_SPAN as u64 / 4);
        let access = Access { size: (size - start).min(MAX_SPAN as u64), align: 1, writes: false };
        let place = memory.locate(LaneValue::Address { object, bits: start }, access).ok()?;
        Some((-((bits - start) as i32), memory.bytes(place)))
    }

    fn make_due(&mut self, bytes: Range<usize>) {
        let words = bytes.start / WORD..bytes.end.min(bytes.start + MAX_SPAN).div_ceil(WORD);
        for word in words {
            if self.words_left > 0 && !self.is_due.put(word) {
                self.due.push(word * WORD);
                self.words_left -= 1;
            }
        }
    }

    fn reveal_pointees(&mut self, memory: &Memory, word: &[Byte]) {
        for bytes in word.chunks_exact(self.pointer.size()) {
            if matches!(bytes[0], Byte::Piece { .. }) {
                let mut lane = [LaneValue::Poison];
                memory.codec.load(self.pointer, bytes, &mut lane);
                self.reveal(memory, lane[0]);
            }
        }
    }

    /// An address that has left its global may have been computed without naming that global.
    fn reveal(&mut self, memory: &Memory, lane: LaneValue) {
        if let LaneValue::Address { object: Object::Global(global), bits } = lane
            && memory.map.global_at(bits) == Some(global)
            && !self.visible.put(global.index())
        {
            self.make_due(offsets(memory, global));
        }
    }
}

fn offsets(memory: &Memory, global: GlobalId) -> Range<usize> {
    let Range { start, end } = memory.map.range(global);
    (start - GLOBALS_BASE) as usize..(end - GLOBALS_BASE) as usize
}

/// Padding keeps a word from reaching a second global.
fn global_word(memory: &Memory, offset: usize) -> &[Byte] {
    memory.bytes(Place::Global(offset..offset + WORD))
}

/// `None` if nothing is known of the bytes.
fn recorded(argument: Option<u16>, offset: i32, bytes: &[Byte]) -> Option<VisibleWord> {
    let (bits, known) = bytes.iter().map(|byte| byte.value()).rfold((0, 0), |word, byte| {
        (word.0 << 8 | u64::from(byte.bits), word.1 << 8 | u64::from(byte.known))
    });
    (known != 0).then_some(VisibleWord { argument, offset, bits, known })
}
