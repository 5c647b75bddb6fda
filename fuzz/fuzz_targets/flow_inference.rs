#![no_main]

profseal_fuzz::target!("flow_inference");
