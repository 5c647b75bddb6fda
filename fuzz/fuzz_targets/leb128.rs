#![no_main]

profseal_fuzz::target!("leb128");
