//! The `wechat-ban` kind asks WeChat.

pub mod ask;
