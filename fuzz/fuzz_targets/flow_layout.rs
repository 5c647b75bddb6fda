#![no_main]

profseal_fuzz::target!("flow_layout");
