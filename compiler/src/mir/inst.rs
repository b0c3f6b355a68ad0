//! Machine instructions, and what each reads and writes.

use iced_x86::{Code, ConditionCode};

use super::{AddressId, Base, BlockId, Class, Function, Label, RegisterSet, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    None,
    /// A register or a stack slot, as allocation decides.
    Var(Var),
    /// In an SSE class, only zero.
    Imm(i32),
    /// An address that the linker knows, as an immediate.
    Symbol(AddressId),
    /// An address that `lea` computes. Only a copy takes it.
    AddressOf(AddressId),
    Memory(AddressId),
    Block(BlockId),
    /// A place inside the same block.
    Label(Label),
}

impl From<Var> for Operand {
    fn from(var: Var) -> Self {
        Self::Var(var)
    }
}

impl Operand {
    pub fn var(self) -> Option<Var> {
        if let Self::Var(var) = self { Some(var) } else { None }
    }

    pub fn is_immediate(self) -> bool {
        matches!(self, Self::Imm(_) | Self::Symbol(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Nop,
    X86(Code),
    /// A move, load or store that leaves the flags alone. One side is sure to be a register, or
    /// the source is an integer immediate.
    Copy(Class),
    /// Sets an integer to zero, and may change the flags.
    Zero,
    /// Extends the dividend in `eax`, then divides it by the operand.
    Divide {
        extend: Code,
        divide: Code,
    },
    /// Defines a parameter that arrived on the stack.
    Argument,
    /// Defines a phi, which the incoming edges will have written.
    Phi,
    /// Reads its operand, only to keep it live round a loop inside the block.
    Keep,
    Label,
    Jump,
    JumpIf(ConditionCode),
    /// Jumps through this entry of [`Function::tables`], indexed by the operand.
    JumpTable(u32),
    /// The epilogue and `ret`.
    Return,
}

/// What an instruction does to its variable operands. Those not named here it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Read,
    /// Sets the first without reading it.
    Write,
    Modify,
    ModifySecond,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub operands: [Operand; 3],
    pub role: Role,
    /// Registers read without being named.
    pub reads: RegisterSet,
    /// Registers written without being named. No operand may lie in one.
    pub writes: RegisterSet,
    /// Needed even if the variable that it writes is dead: for its flags, or its effect on memory.
    pub pinned: bool,
    pub lock: bool,
}

impl Inst {
    #[inline]
    pub fn new<const N: usize>(op: Op, role: Role, given: [Operand; N]) -> Self {
        let operands = std::array::from_fn(|at| given.get(at).copied().unwrap_or(Operand::None));
        let (reads, writes) = Default::default();
        Self { op, operands, role, reads, writes, pinned: false, lock: false }
    }

    pub fn copy(class: Class, to: Operand, from: Operand) -> Self {
        Self::new(Op::Copy(class), Role::Write, [to, from])
    }

    pub fn jump(target: Operand) -> Self {
        Self::new(Op::Jump, Role::Read, [target])
    }

    pub fn delete(&mut self) {
        *self = Self::new(Op::Nop, Role::Read, []);
    }

    /// The variable that it names and writes.
    #[inline]
    pub fn written(&self) -> Option<Var> {
        match self.role {
            Role::Read => None,
            Role::Write | Role::Modify => self.operands[0].var(),
            Role::ModifySecond => self.operands[1].var(),
        }
    }

    /// Visits the variables that it names and reads.
    #[inline]
    pub fn for_each_read(&self, function: &Function, mut visit: impl FnMut(Var)) {
        for (position, operand) in self.operands.iter().enumerate() {
            match *operand {
                Operand::None => break,
                Operand::Var(var) if position > 0 || self.role != Role::Write => visit(var),
                Operand::Memory(address) | Operand::AddressOf(address) => {
                    let address = &function.addresses[address];
                    if let Base::Var(base) = address.base {
                        visit(base);
                    }
                    if let Some(index) = address.index {
                        visit(index);
                    }
                }
                _ => {}
            }
        }
    }
}

pub fn negate(condition: ConditionCode) -> ConditionCode {
    jump_code(condition).negate_condition_code().condition_code()
}

/// The conditional jump, set and move of each condition that selection uses.
fn conditional_codes(condition: ConditionCode) -> [Code; 3] {
    use Code::*;
    match condition {
        ConditionCode::b => [Jb_rel32_32, Setb_rm8, Cmovb_r32_rm32],
        ConditionCode::ae => [Jae_rel32_32, Setae_rm8, Cmovae_r32_rm32],
        ConditionCode::e => [Je_rel32_32, Sete_rm8, Cmove_r32_rm32],
        ConditionCode::ne => [Jne_rel32_32, Setne_rm8, Cmovne_r32_rm32],
        ConditionCode::be => [Jbe_rel32_32, Setbe_rm8, Cmovbe_r32_rm32],
        ConditionCode::a => [Ja_rel32_32, Seta_rm8, Cmova_r32_rm32],
        ConditionCode::p => [Jp_rel32_32, Setp_rm8, Cmovp_r32_rm32],
        ConditionCode::np => [Jnp_rel32_32, Setnp_rm8, Cmovnp_r32_rm32],
        ConditionCode::l => [Jl_rel32_32, Setl_rm8, Cmovl_r32_rm32],
        ConditionCode::ge => [Jge_rel32_32, Setge_rm8, Cmovge_r32_rm32],
        ConditionCode::le => [Jle_rel32_32, Setle_rm8, Cmovle_r32_rm32],
        ConditionCode::g => [Jg_rel32_32, Setg_rm8, Cmovg_r32_rm32],
        _ => unreachable!("nothing tests the sign or overflow flag alone"),
    }
}

pub fn jump_code(condition: ConditionCode) -> Code {
    conditional_codes(condition)[0]
}

pub fn set_code(condition: ConditionCode) -> Code {
    conditional_codes(condition)[1]
}

pub fn move_code(condition: ConditionCode) -> Code {
    conditional_codes(condition)[2]
}
