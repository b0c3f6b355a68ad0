//! The machine IR as text, for `--print-after`.

use super::{Address, Base, Function, Inst, Need, Op, Operand, Var};
use crate::symbols::Symbols;

impl Function {
    /// The blocks' lines, without a heading. An allocated variable shows its register.
    pub fn show(&self, symbols: &Symbols) -> String {
        let mut text = String::new();
        for &id in &self.layout {
            let edge = self.blocks[id].edge.map(|(from, to)| format!(" ; edge {from} to {to}"));
            text += &format!("{id}:{}\n", edge.unwrap_or_default());
            for inst in self.block_insts(id).iter().filter(|inst| inst.op != Op::Nop) {
                text += &format!("  {}\n", self.show_inst(inst, symbols));
            }
            let first = self.phi_inputs.partition_point(|input| input.from < id);
            for input in self.phi_inputs[first..].iter().take_while(|input| input.from == id) {
                let (phi, value) =
                    (self.show_var(input.phi), self.show_operand(input.value, symbols));
                text += &format!("  ; towards {}: {phi} = {value}\n", input.to);
            }
        }
        text
    }

    fn show_inst(&self, inst: &Inst, symbols: &Symbols) -> String {
        let name = match inst.op {
            Op::X86(code) | Op::Divide { divide: code, .. } => format!("{:?}", code.mnemonic()),
            Op::Copy(class) => format!("copy.{class}"),
            Op::JumpIf(condition) => format!("jump.{condition:?}"),
            Op::JumpTable(_) => format!("jump {:?},", self.targets(inst)),
            op => format!("{op:?}"),
        };
        let operands = inst.operands.iter().filter(|operand| **operand != Operand::None);
        let operands: Vec<_> =
            operands.map(|operand| self.show_operand(*operand, symbols)).collect();
        let lock = if inst.lock { "lock " } else { "" };
        format!("{lock}{} {}", name.to_lowercase(), operands.join(", ")).trim_end().to_owned()
    }

    fn show_var(&self, var: Var) -> String {
        match (self.vars[var].need, self.vars[var].register) {
            (Need::Fixed, Some(register)) => register.to_string(),
            (_, Some(register)) => format!("{var}:{register}"),
            (_, None) => var.to_string(),
        }
    }

    fn show_operand(&self, operand: Operand, symbols: &Symbols) -> String {
        let address = |id| self.show_address(self.addresses[id], symbols);
        match operand {
            Operand::None => String::new(),
            Operand::Var(var) => self.show_var(var),
            Operand::Imm(number) => number.to_string(),
            Operand::Symbol(id) | Operand::AddressOf(id) => address(id),
            Operand::Memory(id) => format!("[{}]", address(id)),
            Operand::Block(block) => block.to_string(),
            Operand::Label(label) => label.to_string(),
        }
    }

    fn show_address(&self, address: Address, symbols: &Symbols) -> String {
        let base = match address.base {
            Base::None => None,
            Base::Var(var) => Some(self.show_var(var)),
            Base::Allocas => Some("frame".to_owned()),
        };
        let parts = [
            address.symbol.map(|symbol| format!("@{}", symbols.name(symbol))),
            base,
            address.index.map(|index| format!("{}*{}", self.show_var(index), 1 << address.shift)),
            Some(address.offset.to_string()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" + ")
    }
}
