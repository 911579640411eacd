//! The connectors of hyper-util want to take each step themselves, but we report and time the steps one by one.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::task::{Context, Poll};

use tower_service::Service;

/// This hands a connector the result of a step that we have already taken.
#[derive(Clone)]
pub struct Prepared<T>(Option<T>);

impl<T> Prepared<T> {
    pub fn new(result: T) -> Self {
        Self(Some(result))
    }
}

impl<T, Request> Service<Request> for Prepared<T> {
    type Response = T;
    type Error = Infallible;
    type Future = Ready<Result<T, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Request) -> Self::Future {
        let result = self.0.take().expect("each connector is called once");
        ready(Ok(result))
    }
}
