//! Records memory as it stands at each call to a declared function.
//!
//! The compiler must assume that a declared function reads all that it can reach:
//!
//! - the external globals;
//! - an internal global, once its address has been passed out or lies in memory that is visible;
//! - a stack object likewise, for as long as it lives.
//!
//! Anything else it may keep in registers. To stay cheap, a word of a global is recorded only at
//! the last call before a write to it and at the first call after. That shows a store that is
//! dropped, or moved across a call in either direction. A stack object's known words are recorded at every
//! call, after the place where the harness can learn its address.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use phidiff_ir::{EntityRef, GlobalId, Linkage, Module, Symbol};

use crate::interpreter::memory::{Byte, Format, Memory, Place};
use crate::reference::{
    DeclaredCall, GLOBALS_BASE, Holder, LaneValue, MAX_ESCAPED, Object, StackAddress, VisibleWord,
};

const WORD: usize = 8;
/// The most words that are recorded in one run, of globals and again of the stack. One write or
/// object takes at most half of those that are left.
const MAX_WORDS: usize = 4096;
/// The most words of the stack that are searched for known bytes in one run.
const MAX_SEARCHED: usize = 1 << 17;

/// What one call can reach.
#[derive(Default)]
pub struct Seen {
    pub addresses: Vec<StackAddress>,
    pub words: Vec<VisibleWord>,
}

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
    /// The stack objects that have escaped, by their numbers.
    escaped: Vec<Option<u32>>,
    /// The numbers of those that this call is still to record.
    due_objects: Vec<u8>,
    stack_words_left: usize,
    search_left: usize,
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
            escaped: Vec::new(),
            due_objects: Vec::new(),
            stack_words_left: 0,
            search_left: 0,
        }
    }

    /// Starts a run, in which nothing is recorded unless `records`.
    pub fn reset(&mut self, records: bool) {
        self.visible.clone_from(&self.visible_at_start);
        self.due.drain(..).for_each(|offset| self.is_due.remove(offset / WORD));
        self.words_left = if records && self.has_declared_functions { MAX_WORDS } else { 0 };
        (self.stack_words_left, self.search_left) = (self.words_left, MAX_SEARCHED);
        self.escaped.clear();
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
            call.memory.extend(words.filter_map(|(at, bytes)| recorded(None, at, bytes)));
        }
    }

    /// Runs at a call to a declared function. `args` gives each lane, after its argument's index if
    /// that is a scalar of a pointer's width.
    pub fn at_call(
        &mut self,
        memory: &Memory,
        args: impl Iterator<Item = (Option<u16>, LaneValue)>,
    ) -> Seen {
        let mut seen = Seen::default();
        for (number, slot) in (0..).zip(&mut self.escaped) {
            slot.take_if(|id| !memory.stack.is_alive(*id));
            self.due_objects.extend(slot.map(|_| number));
        }
        for (argument, lane) in args {
            self.reveal(memory, lane, argument.map(Holder::Argument), &mut seen);
        }
        loop {
            if let Some(number) = self.due_objects.pop() {
                self.record_object(memory, number, &mut seen);
            } else if let Some(offset) = self.due.pop() {
                self.is_due.remove(offset / WORD);
                self.record(memory, None, offset, global_word(memory, offset), &mut seen);
            } else {
                return seen;
            }
        }
    }

    fn record_object(&mut self, memory: &Memory, number: u8, seen: &mut Seen) {
        let Some(id) = self.escaped[usize::from(number)] else { return };
        let size = (memory.stack.object(id).size as usize).min(self.search_left * WORD);
        // A `tail` call cannot reach its caller's objects.
        let Ok(range) = memory.stack.locate(id, 0, size as u64, 1) else { return };
        let (first, most) = (seen.words.len(), self.stack_words_left.div_ceil(2));
        for (index, bytes) in memory.bytes(Place::Stack(range)).chunks(WORD).enumerate() {
            if seen.words.len() - first == most {
                break;
            }
            self.search_left -= 1;
            self.record(memory, Some(number), index * WORD, bytes, seen);
        }
        self.stack_words_left -= seen.words.len() - first;
    }

    /// Records a word, and reveals what it points to.
    fn record(
        &mut self,
        memory: &Memory,
        object: Option<u8>,
        offset: usize,
        word: &[Byte],
        seen: &mut Seen,
    ) {
        let size = self.pointer.size();
        for (offset, bytes) in (offset as u32..).step_by(size).zip(word.chunks_exact(size)) {
            if matches!(bytes[0], Byte::Piece { .. }) {
                let mut lane = [LaneValue::Poison];
                memory.codec.load(self.pointer, bytes, &mut lane);
                self.reveal(memory, lane[0], Some(Holder::Memory { object, offset }), seen);
            }
        }
        seen.words.extend(recorded(object, offset, word));
    }

    fn make_due(&mut self, bytes: Range<usize>) {
        let words = bytes.start / WORD..bytes.end.div_ceil(WORD);
        for word in words.take(self.words_left.div_ceil(2)) {
            if !self.is_due.put(word) {
                self.due.push(word * WORD);
                self.words_left -= 1;
            }
        }
    }

    /// An address that has left its object may have been computed without naming that object.
    fn reveal(
        &mut self,
        memory: &Memory,
        lane: LaneValue,
        holder: Option<Holder>,
        seen: &mut Seen,
    ) {
        match (lane, holder) {
            (LaneValue::Address { object: Object::Global(global), bits }, _)
                if memory.map.global_at(bits) == Some(global) && !self.visible[global.index()] =>
            {
                self.visible.insert(global.index());
                self.make_due(offsets(memory, global));
            }
            (LaneValue::Address { object: Object::Stack(id), bits }, Some(holder))
                if self.stack_words_left > 0 && memory.stack.locate(id, bits, 0, 1).is_ok() =>
            {
                let (offset, align) = (bits as u32, memory.stack.object(id).align);
                let is_new = !self.escaped.contains(&Some(id));
                if let Some(object) = self.escape(id, seen) {
                    seen.addresses.push(StackAddress { object, holder, is_new, offset, align });
                }
            }
            _ => {}
        }
    }

    /// A stack object's number, unless all are taken, or the call knows enough of its addresses.
    fn escape(&mut self, id: u32, seen: &Seen) -> Option<u8> {
        (seen.addresses.len() < 2 * MAX_ESCAPED).then_some(())?;
        if let Some(number) = self.escaped.iter().position(|it| *it == Some(id)) {
            return Some(number as u8);
        }
        self.escaped.resize(MAX_ESCAPED, None);
        let number = self.escaped.iter().position(Option::is_none)?;
        self.escaped[number] = Some(id);
        self.due_objects.push(number as u8);
        Some(number as u8)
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
fn recorded(object: Option<u8>, offset: usize, bytes: &[Byte]) -> Option<VisibleWord> {
    let (bits, known) = bytes.iter().map(|byte| byte.value()).rfold((0, 0), |word, byte| {
        (word.0 << 8 | u64::from(byte.bits), word.1 << 8 | u64::from(byte.known))
    });
    (known != 0).then_some(VisibleWord { object, offset: offset as u32, bits, known })
}
