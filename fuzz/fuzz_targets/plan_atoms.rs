#![no_main]

profseal_fuzz::target!("plan_atoms");
