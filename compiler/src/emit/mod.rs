//! Encoding: a function's instructions become bytes and relocations.
//!
//! All but the jumps are encoded first. Then the jumps are sized, and the pieces are joined.

mod concrete;
mod data;
mod listing;
mod translate;

use std::cell::RefCell;

use concrete::{Concrete, Field, Templates};
use cranelift_entity::EntityRef;
pub use data::global_section;
use iced_x86::Code;
pub use listing::{Caption, listing};
pub use translate::Translator;

use crate::mir::{Function, Op, Operand, jump_code};
use crate::symbols::SymbolId;
use crate::{Relocation, Section};

const FUNCTION_ALIGN: usize = 16;
const INT3: u8 = 0xcc;

thread_local! {
    static TEMPLATES: RefCell<Templates> = RefCell::default();
}

/// A place in the code before the jumps are in it.
#[derive(Clone, Copy, Default)]
struct Position {
    bytes: u32,
    jumps: u32,
}

struct Jump {
    at: u32,
    code: Code,
    /// An index into [`Assembler::labels`].
    target: usize,
}

impl Jump {
    fn size(&self) -> u32 {
        match self.code {
            Code::Jmp_rel32_32 => 5,
            code if code.is_jcc_near() => 6,
            _ => 2,
        }
    }
}

struct Assembler<'a> {
    templates: &'a mut Templates,
    /// The code without its jumps.
    body: Vec<u8>,
    jumps: Vec<Jump>,
    /// The blocks, then the labels inside blocks.
    labels: Vec<Position>,
    /// Each with the number of jumps before it.
    relocations: Vec<(u32, Relocation)>,
}

/// Appends the function to `text`, and fills in its jump tables in `pool`. Gives the offset in
/// `text` of each block, which is meaningless for a block outside the layout.
pub fn emit_function(
    translator: Translator,
    symbol: SymbolId,
    text: &mut Section,
    pool: &mut Section,
) -> Vec<u32> {
    let function = translator.function;
    text.bytes.resize(text.bytes.len().next_multiple_of(FUNCTION_ALIGN), INT3);
    let start = text.bytes.len() as u32;
    let mut offsets = TEMPLATES.with_borrow_mut(|templates| {
        let mut assembler = Assembler::new(function, templates);
        assembler.encode_function(translator);
        assembler.finish(text)
    });
    for table in &function.tables {
        for (offset, target) in (table.offset..).step_by(4).zip(&table.targets) {
            let addend = (offsets[target.index()] - start) as i32;
            pool.relocations.push(Relocation {
                offset,
                symbol: symbol.index(),
                addend,
                relative: false,
            });
        }
    }
    offsets.truncate(function.blocks.len());
    offsets
}

impl<'a> Assembler<'a> {
    fn new(function: &Function, templates: &'a mut Templates) -> Self {
        Self {
            templates,
            body: Vec::with_capacity(5 * function.insts.len() + 64),
            jumps: Vec::with_capacity(2 * function.blocks.len()),
            labels: vec![Position::default(); function.blocks.len() + function.label_count],
            relocations: Vec::with_capacity(function.addresses.len()),
        }
    }

    fn here(&self) -> Position {
        Position { bytes: self.body.len() as u32, jumps: self.jumps.len() as u32 }
    }

    fn encode_function(&mut self, translator: Translator) {
        let function = translator.function;
        let label = |operand| match operand {
            Operand::Block(block) => block.index(),
            Operand::Label(label) => function.blocks.len() + label.index(),
            _ => unreachable!("a jump's operand is a label"),
        };
        translator.prologue(|concrete| self.encode(concrete));
        for &block in &function.layout {
            if block != function.layout[0] {
                self.labels[block.index()] = self.here();
            }
            for inst in function.block_insts(block) {
                match inst.op {
                    Op::Label => self.labels[label(inst.operands[0])] = self.here(),
                    Op::Jump => self.jump(Code::Jmp_rel32_32, label(inst.operands[0])),
                    Op::JumpIf(condition) => {
                        self.jump(jump_code(condition), label(inst.operands[0]))
                    }
                    _ => translator.translate(inst, |concrete| self.encode(concrete)),
                }
            }
        }
    }

    fn jump(&mut self, code: Code, target: usize) {
        self.jumps.push(Jump { at: self.body.len() as u32, code, target });
    }

    #[inline]
    fn encode(&mut self, concrete: &Concrete) {
        let Position { bytes: start, jumps } = self.here();
        let template = self.templates.encode(concrete, &mut self.body);
        let mut relocate = |field: Field, at: u8, relative: bool| {
            let Some(symbol) = field.symbol else { return };
            // A call counts from its own end.
            let addend = field.value.wrapping_sub(if relative { 4 } else { 0 });
            let (offset, symbol) = (start + u32::from(at), symbol.index());
            self.relocations.push((jumps, Relocation { offset, symbol, addend, relative }));
        };
        relocate(concrete.displacement, template.displacement_at, false);
        relocate(
            concrete.immediate,
            template.immediate_at,
            concrete.shape.code == Code::Call_rel32_32,
        );
    }

    /// Makes short each jump that fits while all the others are long. Gives, for each number of
    /// jumps, the bytes that so many take.
    fn shorten_jumps(&mut self) -> Vec<u32> {
        let totals = |jumps: &[Jump]| -> Vec<u32> {
            let sizes = [0].into_iter().chain(jumps.iter().map(Jump::size));
            sizes.scan(0, |total, size| Some(*total + size).inspect(|sum| *total = *sum)).collect()
        };
        let long = totals(&self.jumps);
        for (jump, through) in self.jumps.iter_mut().zip(&long[1..]) {
            let target = self.labels[jump.target];
            let distance =
                (target.bytes + long[target.jumps as usize]).wrapping_sub(jump.at + through);
            if i8::try_from(distance as i32).is_ok() {
                jump.code = jump.code.as_short_branch();
            }
        }
        totals(&self.jumps)
    }

    /// Appends the whole to `text`, and gives the offset there of each label.
    fn finish(mut self, text: &mut Section) -> Vec<u32> {
        let (start, jump_bytes) = (text.bytes.len() as u32, self.shorten_jumps());
        let offset = |at: &Position| start + at.bytes + jump_bytes[at.jumps as usize];
        let offsets: Vec<u32> = self.labels.iter().map(offset).collect();
        text.relocations.extend(self.relocations.iter().map(|&(jumps, relocation)| Relocation {
            offset: offset(&Position { bytes: relocation.offset, jumps }),
            ..relocation
        }));

        let text = &mut text.bytes;
        text.reserve(self.body.len() + 6 * self.jumps.len() + 64);
        let mut copied = 0;
        for jump in &self.jumps {
            text.extend_from_slice(&self.body[copied..jump.at as usize]);
            copied = jump.at as usize;
            let mut concrete = Concrete::new(jump.code);
            let end = text.len() as u32 + jump.size();
            concrete.immediate.value = offsets[jump.target].wrapping_sub(end) as i32;
            self.templates.encode(&concrete, text);
        }
        text.extend_from_slice(&self.body[copied..]);
        offsets
    }
}
