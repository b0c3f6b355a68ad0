//! The header lines of a case.

use std::fmt::{self, Display, Formatter};

use super::syntax::{Syntax, list};
use crate::{Call, Case, Module, Symbol};

impl Module {
    /// A call as a header states it: `@f(i32 4) == 12`.
    pub fn show_call<'a>(&'a self, call: &'a Call) -> impl Display + 'a {
        let syntax = Syntax::new(self);
        fmt::from_fn(move |f| {
            let args = list(&call.args, |arg| syntax.typed_constant(arg));
            write!(f, "{}({args})", syntax.symbol(Symbol::Function(call.function)))?;
            call.expected.iter().try_for_each(|result| write!(f, " == {}", syntax.constant(result)))
        })
    }
}

impl Case {
    /// The `call`, `noise` and `rival` lines, each with its newline.
    pub fn header(&self) -> impl Display {
        fmt::from_fn(move |f| {
            for call in &self.calls {
                writeln!(f, "; call: {}", self.module.show_call(call))?;
            }
            if self.noise != 0 {
                writeln!(f, "; noise: {}", self.noise)?;
            }
            if let Some(rival) = &self.rival {
                let global = Syntax::new(&self.module).symbol(Symbol::Global(rival.global));
                let value = self.module.show_constant(&rival.value);
                writeln!(f, "; rival: {global} + {} = {value}", rival.offset)?;
            }
            Ok(())
        })
    }
}

impl Display for Case {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let header = self.header().to_string();
        let gap = if header.is_empty() { "" } else { "\n" };
        write!(f, "{header}{gap}{}", self.module)
    }
}
