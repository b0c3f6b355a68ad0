//! The high-level IR as text, for `--print-after`.

use super::{Address, Compare, Function, Inst, Kind, Op, Predicate, Terminator, Value};
use crate::symbols::Symbols;

impl Function {
    /// The blocks' lines, without a heading.
    pub fn show(&self, symbols: &Symbols) -> String {
        let printer = Printer { function: self, symbols };
        let mut phis = self.phi_inputs.clone();
        phis.sort_by_key(|input| (input.to, input.phi));
        let mut phis = phis.chunk_by(|a, b| a.phi == b.phi).peekable();
        let mut text = format!("  params {}\n", printer.list(&self.params));
        for (id, block) in &self.blocks {
            text += &format!("{id}: ; loop depth {}\n", block.loop_depth);
            while let Some(inputs) = phis.next_if(|inputs| inputs[0].to == id) {
                let shown =
                    inputs.iter().map(|i| format!("[{}, {}]", printer.value(i.value), i.from));
                let (phi, shown) = (inputs[0].phi, shown.collect::<Vec<_>>().join(", "));
                text += &format!("  {phi}: {} = phi {shown}\n", self.ty(phi));
            }
            for inst in self.block_insts(id).iter().filter(|inst| inst.op != Op::Nop) {
                text += &format!("  {}\n", printer.inst(inst));
            }
            text += &format!("  {}\n", printer.terminator(&block.terminator));
        }
        text
    }
}

struct Printer<'a> {
    function: &'a Function,
    symbols: &'a Symbols,
}

impl Printer<'_> {
    fn value(&self, value: Value) -> String {
        match self.function.kind(value) {
            Kind::Variable => value.to_string(),
            Kind::PhiTemporary => format!("{value}.phi"),
            Kind::Bits(bits) if bits < 1 << 16 => bits.to_string(),
            Kind::Bits(bits) => format!("{bits:#x}"),
            Kind::Vector(bytes) => format!("{:#034x}", u128::from_le_bytes(bytes)),
            Kind::Undef => "undef".into(),
            Kind::Symbol(symbol, 0) => format!("@{}", self.symbols.name(symbol)),
            Kind::Symbol(symbol, offset) => format!("@{}{offset:+}", self.symbols.name(symbol)),
            Kind::Frame(offset) => format!("frame+{offset}"),
            Kind::Memory(address) => self.address(address),
            Kind::Compare(compare) => format!("({})", self.compare(compare)),
            Kind::Exchanged => "exchanged".into(),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|value| self.value(*value)).collect::<Vec<_>>().join(", ")
    }

    fn address(&self, Address { base, index, shift, offset }: Address) -> String {
        let index = index.map(|index| format!(" + {}*{}", self.value(index), 1 << shift));
        let offset = if offset == 0 { String::new() } else { format!(" + {offset}") };
        format!("[{}{}{offset}]", self.value(base), index.unwrap_or_default())
    }

    fn compare(&self, Compare { predicate, lhs, rhs }: Compare) -> String {
        match predicate {
            Predicate::Int(predicate) => format!("icmp {predicate} {}", self.list(&[lhs, rhs])),
            Predicate::Float(predicate) => format!("fcmp {predicate} {}", self.list(&[lhs, rhs])),
        }
    }

    fn inst(&self, inst: &Inst) -> String {
        let results = inst.results().map(|v| format!("{}: {}", self.value(v), self.function.ty(v)));
        let results = results.collect::<Vec<_>>().join(", ");
        let equals = if results.is_empty() { "" } else { " = " };
        format!("{results}{equals}{}", self.op(inst.op))
    }

    fn op(&self, mut op: Op) -> String {
        let name = match op {
            Op::Compare(compare) => return self.compare(compare),
            Op::Nop => "nop".into(),
            Op::Copy(_) => "copy".into(),
            Op::Binary(op, ..) => op.to_string(),
            Op::Unary(op, _) => op.to_string(),
            Op::Cast(op, _) => op.to_string(),
            Op::Select { .. } => "select".into(),
            Op::ExtractLane { lane, .. } => format!("extract.{lane}"),
            Op::InsertLane { lane, .. } => format!("insert.{lane}"),
            Op::Alloca { align, .. } => format!("alloca.align{align}"),
            Op::StackSave => "stacksave".into(),
            Op::StackRestore(_) => "stackrestore".into(),
            Op::Load { .. } => "load".into(),
            Op::Store { .. } => "store".into(),
            Op::Modify { op, .. } => format!("modify.{op}"),
            Op::Exchange { op, .. } => op.to_string(),
            Op::CmpXchg { .. } => "cmpxchg".into(),
            Op::RetryStart(_) => "retry.start".into(),
            Op::RetryEnd { .. } => "retry.end".into(),
            Op::Fence => "fence".into(),
            Op::Trap => "trap".into(),
            Op::Call { .. } => "call".to_owned(),
        };
        let mut operands = Vec::new();
        op.for_each_operand(&self.function.args, |value| operands.push(self.value(value)));
        if let Some(address) = op.address_mut() {
            operands.splice(..address.parts().count(), [self.address(*address)]);
        }
        format!("{name} {}", operands.join(", ")).trim_end().to_owned()
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        let mut operands = Vec::from_iter(terminator.operand().map(|value| self.value(value)));
        match terminator {
            Terminator::Switch { default, cases, .. } => {
                operands.push(default.to_string());
                operands.extend(cases.iter().map(|(case, target)| format!("{case} -> {target}")));
            }
            _ => operands.extend(terminator.targets().iter().map(ToString::to_string)),
        }
        format!("{} {}", terminator.mnemonic(), operands.join(", ")).trim_end().to_owned()
    }
}
