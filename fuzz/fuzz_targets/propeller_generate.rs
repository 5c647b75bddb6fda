#![no_main]

profseal_fuzz::target!("propeller_generate");
