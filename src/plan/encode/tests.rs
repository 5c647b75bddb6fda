//! Refusals that no plan reaches at a fair cost.

use iced_x86::Register::{RAX, XMM0};

use super::assembler::{Assembler, emit};
use super::check_growth;
use super::link::link;
use crate::Code;

#[test]
fn joins_may_double_the_code_and_add_a_kibibyte() {
    assert!(check_growth(500, 2024).is_ok() && check_growth(500, 2025).is_err());
}

#[test]
fn an_instruction_that_does_not_exist_refuses_the_code() {
    let wrong: [fn(&mut Assembler); 2] =
        [|it| emit!(it, Add_r64_rm64, RAX, XMM0), |it| emit!(it, Add_r64_rm64, 1, RAX)];
    for write in wrong {
        let mut assembler = Assembler::new();
        write(&mut assembler);
        assert_eq!(link(assembler, None, &Default::default()).unwrap_err().code(), Code::BadEncoding);
    }
}
