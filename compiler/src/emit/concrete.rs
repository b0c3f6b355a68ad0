//! Instructions on registers and memory, and their bytes.
//!
//! iced encodes each [`Shape`] once for each thread. An instruction is then a copy of those bytes
//! with its two constants filled in, which is several times as fast.

use iced_x86::{Code, Encoder, Instruction, OpCodeOperandKind as Slot, OpKind, Register as Named};

use crate::mir::Register;
use crate::symbols::SymbolId;

const CACHED_SHAPES: usize = 1 << 12;

/// A register's width, and an immediate's, is whatever the opcode takes in that position.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Register(Register),
    Memory,
    Immediate,
    None,
}

/// All that decides an instruction's bytes, but for the values of its constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub code: Code,
    pub lock: bool,
    pub operands: [Form; 3],
    pub base: Option<Register>,
    pub index: Option<Register>,
    pub shift: u8,
}

/// A number, or an offset from a symbol.
#[derive(Clone, Copy, Default)]
pub struct Field {
    pub value: i32,
    pub symbol: Option<SymbolId>,
}

#[derive(Clone, Copy)]
pub struct Concrete {
    pub shape: Shape,
    pub displacement: Field,
    /// For a jump or a call, the distance from its end.
    pub immediate: Field,
}

/// The bytes of a shape. The displacement and then the immediate come last, and may be empty.
#[derive(Clone, Copy, Default)]
pub struct Template {
    key: u64,
    bytes: [u8; 16],
    pub displacement_at: u8,
    pub immediate_at: u8,
    pub size: u8,
}

/// The latest template for each hash of a key.
pub struct Templates(Box<[Template]>);

impl Default for Templates {
    fn default() -> Self {
        Self(vec![Template::default(); CACHED_SHAPES].into())
    }
}

impl Templates {
    /// Appends the instruction to `out`, and gives the places of its fields.
    #[inline]
    pub fn encode(&mut self, concrete: &Concrete, out: &mut Vec<u8>) -> &Template {
        const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        let key = concrete.key();
        let template =
            &mut self.0[(key.wrapping_mul(MIXER) >> (64 - CACHED_SHAPES.ilog2())) as usize];
        if template.key != key {
            *template = Template::new(concrete);
        }
        // Whole words are written in order, and what spills over is overwritten or cut off.
        let start = out.len();
        out.extend_from_slice(&[0; 20]);
        let bytes = &mut out[start..];
        bytes[..16].copy_from_slice(&template.bytes);
        bytes[template.displacement_at.into()..][..4]
            .copy_from_slice(&concrete.displacement.value.to_le_bytes());
        bytes[template.immediate_at.into()..][..4]
            .copy_from_slice(&concrete.immediate.value.to_le_bytes());
        out.truncate(start + usize::from(template.size));
        template
    }
}

impl Template {
    #[cold]
    fn new(concrete: &Concrete) -> Self {
        let mut encoder = Encoder::new(32);
        let size =
            encoder.encode(&concrete.instruction(), 0).expect("selection makes legal instructions");
        let fields = encoder.get_constant_offsets();
        let mut bytes = [0; 16];
        bytes[..size].copy_from_slice(&encoder.take_buffer());
        let immediate_at = size - fields.immediate_size();
        Self {
            key: concrete.key(),
            bytes,
            displacement_at: (immediate_at - fields.displacement_size()) as u8,
            immediate_at: immediate_at as u8,
            size: size as u8,
        }
    }
}

impl Concrete {
    /// An instruction with no operands yet.
    #[inline]
    pub fn new(code: Code) -> Self {
        let shape = Shape {
            code,
            lock: false,
            operands: [Form::None; 3],
            base: None,
            index: None,
            shift: 0,
        };
        Self { shape, displacement: Field::default(), immediate: Field::default() }
    }

    /// In bytes. The encoder may need more, as for `[ebp]`.
    #[inline]
    fn displacement_size(&self) -> u8 {
        let Field { value, symbol } = self.displacement;
        if symbol.is_some() || self.shape.base.is_none() || i8::try_from(value).is_err() {
            return 4;
        }
        (value != 0).into()
    }

    /// Differs between instructions that differ in more than their fields' values. Never zero.
    #[inline]
    fn key(&self) -> u64 {
        let Shape { code, lock, operands, base, index, shift } = self.shape;
        let register = |register: Option<Register>| register.map_or(16, |register| register as u8);
        let [first, second, third] = operands.map(|form| match form {
            Form::Register(register) => register as u8,
            Form::Memory => 16,
            Form::Immediate => 17,
            Form::None => 18,
        });
        let rest = u8::from(lock) | shift << 1 | self.displacement_size() << 3;
        let [low, high] = (code as u16).to_le_bytes();
        u64::from_le_bytes([low, high, first, second, third, register(base), register(index), rest])
    }

    /// As iced sees it. A jump or call is to itself.
    pub fn instruction(&self) -> Instruction {
        let Shape { code, lock, operands, base, index, shift } = self.shape;
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        instruction.set_has_lock_prefix(lock);
        for (position, (form, slot)) in (0..).zip(operands.iter().zip(code.op_code().op_kinds())) {
            match (form, slot) {
                (_, Slot::sti_opcode) => instruction.set_op_register(position, Named::ST0),
                (_, Slot::br32_1 | Slot::br32_4) => {
                    instruction.set_op_kind(position, OpKind::NearBranch32)
                }
                (Form::Register(register), _) => {
                    instruction.set_op_register(position, named(*register, *slot))
                }
                (Form::Memory, _) => {
                    let word = |it: Option<Register>| {
                        it.map_or(Named::None, |it| named(it, Slot::r32_reg))
                    };
                    instruction.set_op_kind(position, OpKind::Memory);
                    instruction.set_memory_base(word(base));
                    instruction.set_memory_index(word(index));
                    instruction.set_memory_index_scale(1 << shift);
                    instruction.set_memory_displacement32(self.displacement.value as u32);
                    instruction.set_memory_displ_size(self.displacement_size().into());
                }
                (Form::Immediate, _) => {
                    instruction.set_op_kind(position, immediate_kind(*slot));
                    instruction.set_immediate_i32(position, self.immediate.value);
                }
                (Form::None, _) => unreachable!("an operand is missing"),
            }
        }
        instruction
    }
}

/// The register with the same number, at the width of `slot`.
fn named(register: Register, slot: Slot) -> Named {
    let first = match slot {
        _ if Register::XMM.contains(register) => Named::XMM0,
        Slot::r8_reg | Slot::r8_or_mem | Slot::cl => Named::AL,
        Slot::r16_reg | Slot::r16_or_mem => Named::AX,
        _ => Named::EAX,
    };
    first + (register as u32 % 8)
}

fn immediate_kind(slot: Slot) -> OpKind {
    match slot {
        Slot::imm8 => OpKind::Immediate8,
        Slot::imm8sex32 => OpKind::Immediate8to32,
        Slot::imm16 => OpKind::Immediate16,
        _ => OpKind::Immediate32,
    }
}
