#![no_main]

profseal_fuzz::target!("sample_elf");
