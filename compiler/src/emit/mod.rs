//! Encoding: a function's instructions become bytes and relocations.
//!
//! All but the jumps are encoded first. Then the jumps are sized, and the pieces are joined.

mod data;
mod listing;
mod translate;

use cranelift_entity::EntityRef;
pub use data::global_section;
use iced_x86::{Code, Encoder, Instruction};
pub use listing::{Caption, listing};
pub use translate::{Concrete, Translator};

use crate::mir::{Function, Op, Operand, jump_code};
use crate::symbols::SymbolId;
use crate::{Relocation, Section};

const FUNCTION_ALIGN: usize = 16;
const INT3: u8 = 0xcc;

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

struct Assembler {
    encoder: Encoder,
    here: Position,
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
    let mut assembler = Assembler::new(function);
    assembler.encode_function(translator);
    let jump_bytes = assembler.shorten_jumps();

    text.bytes.resize(text.bytes.len().next_multiple_of(FUNCTION_ALIGN), INT3);
    let start = text.bytes.len() as u32;
    let offset = |at: &Position| start + at.bytes + jump_bytes[at.jumps as usize];
    let mut offsets: Vec<u32> = assembler.labels.iter().map(offset).collect();
    text.relocations.extend(assembler.relocations.iter().map(|&(jumps, relocation)| Relocation {
        offset: offset(&Position { bytes: relocation.offset, jumps }),
        ..relocation
    }));
    assembler.join(&offsets, &mut text.bytes);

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

impl Assembler {
    fn new(function: &Function) -> Self {
        let encoder = Encoder::try_with_capacity(32, 5 * function.insts.len());
        Self {
            encoder: encoder.expect("32 is a bitness"),
            here: Position::default(),
            jumps: Vec::with_capacity(2 * function.blocks.len()),
            labels: vec![Position::default(); function.blocks.len() + function.label_count],
            relocations: Vec::with_capacity(function.addresses.len()),
        }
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
                self.labels[block.index()] = self.here;
            }
            for inst in function.block_insts(block) {
                match inst.op {
                    Op::Label => self.labels[label(inst.operands[0])] = self.here,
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
        self.jumps.push(Jump { at: self.here.bytes, code, target });
        self.here.jumps += 1;
    }

    fn encode(&mut self, concrete: &Concrete) {
        let instruction = &concrete.instruction;
        let size = self.encoder.encode(instruction, 0).expect("selection makes legal instructions");
        let Position { bytes: start, jumps } = self.here;
        self.here.bytes += size as u32;
        let mut relocate = |field: usize, symbol: SymbolId, addend, relative| {
            let (offset, symbol) = (start + field as u32, symbol.index());
            self.relocations.push((jumps, Relocation { offset, symbol, addend, relative }));
        };
        if let Some(symbol) = concrete.displacement {
            let field = self.encoder.get_constant_offsets().displacement_offset();
            relocate(field, symbol, instruction.memory_displacement32() as i32, false);
        }
        if let Some((symbol, offset)) = concrete.immediate {
            // It is the last field, and a call counts from its own end.
            let relative = instruction.is_call_near();
            relocate(size - 4, symbol, offset.wrapping_sub(if relative { 4 } else { 0 }), relative);
        }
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

    fn join(mut self, offsets: &[u32], text: &mut Vec<u8>) {
        let body = self.encoder.take_buffer();
        self.encoder.set_buffer(Vec::with_capacity(6 * self.jumps.len()));
        let mut address = text.len() as u32;
        let mut copied = 0;
        for jump in &self.jumps {
            address += jump.at - std::mem::replace(&mut copied, jump.at);
            let branch = Instruction::with_branch(jump.code, offsets[jump.target].into());
            let size = branch.and_then(|branch| self.encoder.encode(&branch, address.into()));
            address += size.expect("the jump was sized to reach") as u32;
        }
        let jumps = self.encoder.take_buffer();
        text.reserve(body.len() + jumps.len());
        let (mut copied, mut jumps) = (0, jumps.as_slice());
        for jump in &self.jumps {
            text.extend_from_slice(&body[std::mem::replace(&mut copied, jump.at as usize)..copied]);
            text.extend_from_slice(jumps.split_off(..jump.size() as usize).unwrap_or_default());
        }
        text.extend_from_slice(&body[copied..]);
    }
}
