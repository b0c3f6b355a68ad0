//! From an instruction on variables to instructions on registers and memory.

use iced_x86::Code::{self, *};

use super::concrete::{Concrete, Field, Form};
use crate::frame::Frame;
use crate::mir::{Address, Base, Class, Function, Inst, Op, Operand, Register, Var};
use crate::symbols::Symbols;

#[derive(Clone, Copy)]
pub struct Translator<'a> {
    pub function: &'a Function,
    pub frame: &'a Frame,
}

impl Translator<'_> {
    pub fn prologue(&self, mut out: impl FnMut(&Concrete)) {
        use Register::{Ebp, Esp};
        if self.frame.has_frame_pointer {
            out(&self.build(Push_r32, [Ebp.into()]));
            out(&self.build(Mov_r32_rm32, [Ebp.into(), Esp.into()]));
        }
        self.frame.saved.iter().for_each(|register| out(&self.build(Push_r32, [register.into()])));
        self.move_stack_pointer([Sub_rm32_imm8, Sub_rm32_imm32], out);
    }

    fn epilogue(&self, mut out: impl FnMut(&Concrete)) {
        let frame_pointer = self.frame.has_frame_pointer.then_some(Register::Ebp);
        if frame_pointer.is_some() {
            let mut lea = self.build(Lea_r32_m, [Register::Esp.into()]);
            lea.set_memory(1, frame_pointer, -4 * self.frame.saved.len() as i32);
            out(&lea);
        } else {
            self.move_stack_pointer([Add_rm32_imm8, Add_rm32_imm32], &mut out);
        }
        for register in self.frame.saved.iter().rev().chain(frame_pointer) {
            out(&self.build(Pop_r32, [register.into()]));
        }
        out(&Concrete::new(Retnd));
    }

    fn move_stack_pointer(&self, [short, long]: [Code; 2], mut out: impl FnMut(&Concrete)) {
        let size = self.frame.size;
        if size > 0 {
            let code = if size < 128 { short } else { long };
            out(&self.build(code, [Register::Esp.into(), Operand::Imm(size as i32)]));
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
            Op::X86(code) => {
                let mut concrete = self.build(code, inst.operands);
                concrete.shape.lock = inst.lock;
                concrete
            }
            Op::Copy(class) => self.copy(class, first, second),
            Op::Zero if self.is_register(first) => self.build(Xor_r32_rm32, [first, first]),
            Op::Zero => self.build(Mov_rm32_imm32, [first, Operand::Imm(0)]),
            Op::Argument => self.load_argument(first),
            Op::Divide { extend, divide } => {
                let operand = if extend == Xor_r32_rm32 { Register::Edx } else { Register::Eax };
                out(&self.build(extend, [operand.into(); 2]));
                self.build(divide, [first])
            }
            Op::JumpTable(table) => {
                let table =
                    Address::of(Symbols::POOL, self.function.tables[table as usize].offset as i32);
                let mut jump = Concrete::new(Jmp_rm32);
                self.set_address(&mut jump, 0, &Address { index: first.var(), shift: 2, ..table });
                jump
            }
        };
        out(&concrete);
    }

    #[inline]
    fn is_register(&self, operand: Operand) -> bool {
        operand.var().is_some_and(|var| self.function.vars[var].register.is_some())
    }

    #[inline(always)]
    fn copy(&self, class: Class, to: Operand, from: Operand) -> Concrete {
        let is_load = self.is_register(to);
        // Only the program's own memory is accessed at a narrow width, or may be unaligned.
        let is_memory = matches!(if is_load { from } else { to }, Operand::Memory(_));
        let width = if is_memory { class } else { Class::Word };
        let (code, from) = match from {
            Operand::Imm(_) if class.is_xmm() => {
                assert!(is_load, "an SSE constant cannot be stored without a register");
                (Pxor_xmm_xmmm128, to)
            }
            Operand::AddressOf(_) => (Lea_r32_m, from),
            _ if class.is_xmm() && is_load && self.is_register(from) => (Movaps_xmm_xmmm128, from),
            _ if class.is_xmm() && is_load => {
                let vector = if is_memory { Movups_xmm_xmmm128 } else { Movaps_xmm_xmmm128 };
                (class.pick([Movss_xmm_xmmm32, Movsd_xmm_xmmm64, vector]), from)
            }
            _ if class.is_xmm() => {
                let vector = if is_memory { Movups_xmmm128_xmm } else { Movaps_xmmm128_xmm };
                (class.pick([Movss_xmmm32_xmm, Movsd_xmmm64_xmm, vector]), from)
            }
            _ if from.is_immediate() && is_load => (Mov_r32_imm32, from),
            _ if from.is_immediate() => {
                (width.pick([Mov_rm8_imm8, Mov_rm16_imm16, Mov_rm32_imm32]), from)
            }
            _ if is_load => (width.pick([Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32]), from),
            _ => (width.pick([Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32]), from),
        };
        self.build(code, [to, from])
    }

    fn load_argument(&self, operand: Operand) -> Concrete {
        let var = operand.var().expect("an argument is a variable");
        let class = self.function.vars[var].class;
        let sse = [Movss_xmm_xmmm32, Movsd_xmm_xmmm64, Movaps_xmm_xmmm128];
        let mut load =
            self.build(if class.is_xmm() { class.pick(sse) } else { Mov_r32_rm32 }, [operand]);
        self.set_slot(&mut load, 1, var);
        load
    }

    #[inline(always)]
    fn build<const N: usize>(&self, code: Code, operands: [Operand; N]) -> Concrete {
        let mut concrete = Concrete::new(code);
        for (position, operand) in operands.into_iter().enumerate() {
            match operand {
                Operand::Var(var) => match self.function.vars[var].register {
                    Some(register) => concrete.shape.operands[position] = Form::Register(register),
                    None => self.set_slot(&mut concrete, position, var),
                },
                Operand::Imm(value) => {
                    concrete.set_immediate(position, Field { value, symbol: None })
                }
                Operand::Symbol(address) => {
                    let Address { symbol, offset: value, .. } = self.function.addresses[address];
                    concrete.set_immediate(position, Field { value, symbol });
                }
                Operand::Memory(address) | Operand::AddressOf(address) => {
                    self.set_address(&mut concrete, position, &self.function.addresses[address]);
                }
                Operand::None | Operand::Block(_) | Operand::Label(_) => break,
            }
        }
        concrete
    }

    #[inline]
    fn set_slot(&self, concrete: &mut Concrete, position: usize, var: Var) {
        let displacement = self.frame.displacement(self.frame.slot(var));
        concrete.set_memory(position, Some(self.frame.base), displacement);
    }

    #[inline]
    fn set_address(&self, concrete: &mut Concrete, position: usize, address: &Address) {
        let register =
            |var: Var| self.function.vars[var].register.expect("a temporary has a register");
        let (base, displacement) = match address.base {
            Base::None => (None, 0),
            Base::Var(var) => (Some(register(var)), 0),
            Base::Allocas => (Some(self.frame.base), self.frame.displacement(self.frame.allocas)),
        };
        concrete.set_memory(position, base, displacement.wrapping_add(address.offset));
        concrete.displacement.symbol = address.symbol;
        (concrete.shape.index, concrete.shape.shift) = (address.index.map(register), address.shift);
    }
}

impl Concrete {
    #[inline]
    fn set_memory(&mut self, position: usize, base: Option<Register>, displacement: i32) {
        self.shape.operands[position] = Form::Memory;
        self.shape.base = base;
        self.displacement.value = displacement;
    }

    #[inline]
    fn set_immediate(&mut self, position: usize, field: Field) {
        self.shape.operands[position] = Form::Immediate;
        self.immediate = field;
    }
}
