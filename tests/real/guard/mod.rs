//! The guard stands between the real SDKs and a real model.

mod llama;
mod machine;
mod sdk;
mod sdk_faults;
