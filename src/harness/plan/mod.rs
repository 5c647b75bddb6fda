//! What the harness knows about this subsystem.

use super::area::Area;
use crate::{Code, Diagnostic};

pub(super) const AREA: Area = Area {
    name: "plan",
    extension: "plan",
    properties: &[],
    check_file: |_| Err("there is no property of files".into()),
    perform: |_| Err(Diagnostic::new(Code::Usage, "there is no such operation")),
    seals: |_| Ok(Vec::new()),
};
