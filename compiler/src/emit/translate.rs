//! From an instruction on variables to iced's instructions on registers and memory.

use iced_x86::Code::{self, *};
use iced_x86::{Instruction, OpCodeOperandKind as Slot, OpKind, Register as Named};

use crate::frame::Frame;
use crate::mir::{Address, Base, Class, Function, Inst, Op, Operand, Register, Var};
use crate::symbols::{SymbolId, Symbols};

/// An instruction whose displacement, or whose immediate or branch target, may be an offset from a
/// symbol.
#[derive(Clone, Copy)]
pub struct Concrete {
    pub instruction: Instruction,
    pub displacement: Option<SymbolId>,
    pub immediate: Option<(SymbolId, i32)>,
}

#[derive(Clone, Copy)]
pub struct Translator<'a> {
    pub function: &'a Function,
    pub frame: &'a Frame,
}

/// The register with the same number as `register` in the file that starts with `first`.
fn named(first: Named, register: Register) -> Named {
    first + (register as u32 % 8)
}

impl Translator<'_> {
    pub fn prologue(&self, mut out: impl FnMut(&Concrete)) {
        use Register::{Ebp, Esp};
        if self.frame.has_frame_pointer {
            out(&self.build(Push_r32, &[Ebp.into()]));
            out(&self.build(Mov_r32_rm32, &[Ebp.into(), Esp.into()]));
        }
        self.frame.saved.iter().for_each(|register| out(&self.build(Push_r32, &[register.into()])));
        self.move_stack_pointer([Sub_rm32_imm8, Sub_rm32_imm32], out);
    }

    fn epilogue(&self, mut out: impl FnMut(&Concrete)) {
        let frame_pointer = self.frame.has_frame_pointer.then_some(Register::Ebp);
        if let Some(ebp) = frame_pointer {
            let mut lea = self.build(Lea_r32_m, &[Register::Esp.into()]);
            lea.set_memory(1, named(Named::EAX, ebp), -4 * self.frame.saved.len() as i32);
            out(&lea);
        } else {
            self.move_stack_pointer([Add_rm32_imm8, Add_rm32_imm32], &mut out);
        }
        for register in self.frame.saved.iter().rev().chain(frame_pointer) {
            out(&self.build(Pop_r32, &[register.into()]));
        }
        out(&self.build(Retnd, &[]));
    }

    fn move_stack_pointer(&self, [short, long]: [Code; 2], mut out: impl FnMut(&Concrete)) {
        let size = self.frame.size;
        if size > 0 {
            let code = if size < 128 { short } else { long };
            out(&self.build(code, &[Register::Esp.into(), Operand::Imm(size as i32)]));
        }
    }

    /// Labels, and jumps to them or to blocks, are the assembler's and give nothing here.
    #[inline]
    pub fn translate(&self, inst: &Inst, mut out: impl FnMut(&Concrete)) {
        if self.function.is_idle(inst) {
            return;
        }
        let [first, second, _] = inst.operands;
        let concrete = match inst.op {
            Op::Nop | Op::Phi | Op::Keep | Op::Label | Op::Jump | Op::JumpIf(_) => return,
            Op::Return => return self.epilogue(out),
            Op::X86(Fstp_sti) => {
                Concrete::from(Instruction::with1(Fstp_sti, Named::ST0).expect("it fits"))
            }
            Op::X86(code) => {
                let mut concrete = self.build(code, &inst.operands);
                concrete.instruction.set_has_lock_prefix(inst.lock);
                concrete
            }
            Op::Copy(class) => self.copy(class, first, second),
            Op::Zero if self.is_register(first) => self.build(Xor_r32_rm32, &[first, first]),
            Op::Zero => self.copy(Class::Word, first, Operand::Imm(0)),
            Op::Argument => self.load_argument(first),
            Op::Divide { extend, divide } => {
                let operand = if extend == Xor_r32_rm32 { Register::Edx } else { Register::Eax };
                out(&self.build(extend, &[operand.into(); 2]));
                self.build(divide, &[first])
            }
            Op::JumpTable(table) => {
                let offset = self.function.tables[table as usize].offset as i32;
                let mut jump = self.build(Jmp_rm32, &[]);
                let entry =
                    Address { index: first.var(), shift: 2, ..Address::of(Symbols::POOL, offset) };
                self.set_address(&mut jump, 0, entry);
                jump
            }
        };
        out(&concrete);
    }

    fn is_register(&self, operand: Operand) -> bool {
        operand.var().is_some_and(|var| self.function.vars[var].register.is_some())
    }

    #[inline]
    fn copy(&self, class: Class, to: Operand, from: Operand) -> Concrete {
        let is_load = self.is_register(to);
        // Only the program's own memory is accessed at a narrow width, or may be unaligned.
        let is_memory = matches!(if is_load { from } else { to }, Operand::Memory(_));
        let width = if is_memory { class } else { Class::Word };
        let code = match from {
            Operand::Imm(_) if class.is_xmm() => {
                assert!(is_load, "an SSE constant cannot be stored without a register");
                return self.build(Pxor_xmm_xmmm128, &[to, to]);
            }
            Operand::AddressOf(_) => Lea_r32_m,
            _ if class.is_xmm() && is_load && self.is_register(from) => Movaps_xmm_xmmm128,
            _ if class.is_xmm() && is_load => {
                let vector = if is_memory { Movups_xmm_xmmm128 } else { Movaps_xmm_xmmm128 };
                class.pick([Movss_xmm_xmmm32, Movsd_xmm_xmmm64, vector])
            }
            _ if class.is_xmm() => {
                let vector = if is_memory { Movups_xmmm128_xmm } else { Movaps_xmmm128_xmm };
                class.pick([Movss_xmmm32_xmm, Movsd_xmmm64_xmm, vector])
            }
            _ if from.is_immediate() && is_load => Mov_r32_imm32,
            _ if from.is_immediate() => width.pick([Mov_rm8_imm8, Mov_rm16_imm16, Mov_rm32_imm32]),
            _ if is_load => width.pick([Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32]),
            _ => width.pick([Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32]),
        };
        self.build(code, &[to, from])
    }

    fn load_argument(&self, operand: Operand) -> Concrete {
        let var = operand.var().expect("an argument is a variable");
        let code = match self.function.vars[var].class {
            class if class.is_xmm() => {
                class.pick([Movss_xmm_xmmm32, Movsd_xmm_xmmm64, Movaps_xmm_xmmm128])
            }
            _ => Mov_r32_rm32,
        };
        let mut load = self.build(code, &[operand]);
        self.set_slot(&mut load, 1, var);
        load
    }

    /// Gives each operand the width that the encoding wants in its position.
    #[inline]
    fn build(&self, code: Code, operands: &[Operand]) -> Concrete {
        let mut concrete = Concrete::from(Instruction::new());
        concrete.instruction.set_code(code);
        for (position, (operand, slot)) in (0..).zip(operands.iter().zip(code.op_code().op_kinds()))
        {
            match *operand {
                Operand::Var(var) => match self.function.vars[var].register {
                    Some(register) => concrete.set_register(position, *slot, register),
                    None => self.set_slot(&mut concrete, position, var),
                },
                Operand::Imm(number) => concrete.set_immediate(position, *slot, number),
                Operand::Symbol(address) => {
                    let Address { symbol, offset, .. } = self.function.addresses[address];
                    concrete.immediate = symbol.map(|symbol| (symbol, offset));
                    concrete.set_immediate(position, *slot, offset);
                }
                Operand::Memory(address) | Operand::AddressOf(address) => {
                    self.set_address(&mut concrete, position, self.function.addresses[address]);
                }
                Operand::None | Operand::Block(_) | Operand::Label(_) => {
                    unreachable!("an operand is missing")
                }
            }
        }
        concrete
    }

    #[inline]
    fn set_slot(&self, concrete: &mut Concrete, position: u32, var: Var) {
        let displacement = self.frame.displacement(self.frame.slot(var));
        concrete.set_memory(position, named(Named::EAX, self.frame.base), displacement);
    }

    fn set_address(&self, concrete: &mut Concrete, position: u32, address: Address) {
        let register = |var: Var| {
            named(Named::EAX, self.function.vars[var].register.expect("a temporary has a register"))
        };
        let (base, displacement) = match address.base {
            Base::None => (Named::None, 0),
            Base::Var(var) => (register(var), 0),
            Base::Allocas => {
                (named(Named::EAX, self.frame.base), self.frame.displacement(self.frame.allocas))
            }
        };
        concrete.set_memory(position, base, displacement.wrapping_add(address.offset));
        if let Some(index) = address.index {
            concrete.instruction.set_memory_index(register(index));
            concrete.instruction.set_memory_index_scale(1 << address.shift);
        }
        if address.base == Base::None {
            concrete.instruction.set_memory_displ_size(4);
        }
        concrete.displacement = address.symbol;
    }
}

impl From<Instruction> for Concrete {
    fn from(instruction: Instruction) -> Self {
        Self { instruction, displacement: None, immediate: None }
    }
}

impl Concrete {
    #[inline]
    fn set_register(&mut self, position: u32, slot: Slot, register: Register) {
        let first = match slot {
            _ if Register::XMM.contains(register) => Named::XMM0,
            Slot::r8_reg | Slot::r8_or_mem | Slot::cl => Named::AL,
            Slot::r16_reg | Slot::r16_or_mem => Named::AX,
            _ => Named::EAX,
        };
        self.instruction.set_op_register(position, named(first, register));
    }

    #[inline]
    fn set_memory(&mut self, position: u32, base: Named, displacement: i32) {
        self.instruction.set_op_kind(position, OpKind::Memory);
        self.instruction.set_memory_base(base);
        self.instruction.set_memory_displacement32(displacement as u32);
        // The encoder widens a displacement that does not fit.
        self.instruction.set_memory_displ_size((displacement != 0).into());
    }

    fn set_immediate(&mut self, position: u32, slot: Slot, number: i32) {
        let kind = match slot {
            Slot::br32_4 => return self.instruction.set_op_kind(position, OpKind::NearBranch32),
            Slot::imm8 => OpKind::Immediate8,
            Slot::imm8sex32 => OpKind::Immediate8to32,
            Slot::imm16 => OpKind::Immediate16,
            _ => OpKind::Immediate32,
        };
        self.instruction.set_op_kind(position, kind);
        self.instruction.set_immediate_i32(position, number);
    }
}
