//! The calling convention: parameters, calls and returns.

use iced_x86::Code::*;

use super::{Part, Selector};
use crate::Fault;
use crate::hir::{self, Args, Kind, Value};
use crate::mir::Register::{Eax, Edx, Esp, Xmm0};
use crate::mir::{Address, Base, Class, Inst, Need, Op, Register, RegisterSet, Role};
use crate::ty::Ty;

#[derive(Clone, Copy)]
enum Passing {
    Register(Register),
    /// The offset from `esp` at the call.
    Stack(u32),
}

/// Deals out the places of arguments, in order.
#[derive(Default)]
struct Convention {
    vectors: usize,
    stack_bytes: u32,
}

impl Convention {
    fn place(&mut self, ty: Ty) -> Passing {
        if ty.is_vector() {
            self.vectors += 1;
            if let Some(register) = Register::VECTOR_ARGUMENTS.get(self.vectors - 1) {
                return Passing::Register(*register);
            }
            self.stack_bytes = self.stack_bytes.next_multiple_of(16);
        }
        let offset = self.stack_bytes;
        self.stack_bytes += ty.size().max(4);
        Passing::Stack(offset)
    }
}

impl Selector<'_> {
    /// Calls store their arguments into one area at the bottom of the frame.
    pub(super) fn reserve_outgoing_area(&mut self) {
        let source = self.source;
        let sizes = source.insts.iter().filter_map(|inst| {
            let hir::Op::Call { args, .. } = inst.op else { return None };
            let mut convention = Convention::default();
            args.of(&source.args).iter().for_each(|arg| _ = convention.place(source.ty(*arg)));
            Some(convention.stack_bytes)
        });
        let align = if self.has_fault(Fault::CallMisalignsStack) { 4 } else { 16 };
        self.function.frame.outgoing_bytes = sizes.max().map(|size| size.next_multiple_of(align));
    }

    pub(super) fn receive_parameters(&mut self) {
        let mut convention = Convention::default();
        for &param in &self.source.params {
            match convention.place(self.source.ty(param)) {
                _ if !self.is_used(param) => {}
                Passing::Register(register) => self.assign(param, register.into()),
                Passing::Stack(offset) => {
                    self.add_vars(param, Some(offset));
                    for part in self.parts(param) {
                        let var = self.var(param, part);
                        self.push(Inst::new(Op::Argument, Role::Write, [var.into()]));
                    }
                }
            }
        }
    }

    pub(super) fn call(&mut self, result: Option<Value>, callee: Value, args: Args) {
        let reads = self.pass_arguments(args.of(&self.source.args));
        let call = if let Kind::Symbol(..) = self.source.kind(callee) {
            let target = self.operand(callee);
            self.read(Call_rel32_32, [target])
        } else {
            self.set_register(Eax, callee, Part::Low);
            self.read(Call_rm32, [Eax.into()])
        };
        (call.reads, call.writes) = (reads, Register::scratch());

        let Some(result) = result else { return };
        match self.source.ty(result) {
            Ty::F32 | Ty::F64 => self.pop_x87_result(result),
            _ if !self.is_used(result) => {}
            ty if ty.is_vector() => self.assign(result, Xmm0.into()),
            _ => self.assign_accumulator(result),
        }
    }

    /// Gives the registers that hold arguments.
    fn pass_arguments(&mut self, args: &[Value]) -> RegisterSet {
        let mut convention = Convention::default();
        let mut registers = RegisterSet::new();
        for &arg in args {
            match convention.place(self.source.ty(arg)) {
                Passing::Register(register) => {
                    self.set_register(register, arg, Part::Low);
                    registers |= register;
                }
                Passing::Stack(offset) => {
                    for part in self.parts(arg) {
                        let source = self.storable(arg, part);
                        let place =
                            Address::at(Base::Var(Esp.into()), offset as i32 + part.offset());
                        let target = self.memory_at(place);
                        self.push(Inst::copy(self.class(arg), target, source));
                    }
                }
            }
        }
        registers
    }

    fn pop_x87_result(&mut self, result: Value) {
        if self.is_used(result) {
            let class = self.class(result);
            let slot = self.function.add_var(class, Need::Slot);
            let store = if class == Class::Single { Fstp_m32fp } else { Fstp_m64fp };
            self.push(Inst::new(Op::X86(store), Role::Write, [slot.into()])).pinned = true;
            self.assign(result, slot.into());
        } else if !self.has_fault(Fault::X87ResultNotPopped) {
            self.read(Fstp_sti, []);
        }
    }

    pub(super) fn return_value(&mut self, value: Option<Value>) {
        let reads = value.map_or(RegisterSet::new(), |value| match self.class(value) {
            Class::Vector => {
                self.set_register(Xmm0, value, Part::Low);
                Xmm0.into()
            }
            class @ (Class::Single | Class::Double) => {
                let (source, slot) =
                    (self.in_register(value), self.function.add_var(class, Need::Slot));
                self.push(Inst::copy(class, slot.into(), source.into()));
                self.read(
                    if class == Class::Single { Fld_m32fp } else { Fld_m64fp },
                    [slot.into()],
                );
                RegisterSet::new()
            }
            _ => self.set_accumulator(value),
        });
        self.push(Inst::new(Op::Return, Role::Read, [])).reads = reads;
    }

    /// Puts an integer in `eax` or `edx:eax`, and gives those registers.
    pub(super) fn set_accumulator(&mut self, value: Value) -> RegisterSet {
        let halves = self.parts(value).zip([Eax, Edx]);
        halves.fold(RegisterSet::new(), |registers, (part, register)| {
            self.set_register(register, value, part);
            registers | register
        })
    }

    pub(super) fn assign_accumulator(&mut self, result: Value) {
        for (part, register) in self.parts(result).zip([Eax, Edx]) {
            self.assign_part(result, part, register.into());
        }
    }
}
