mod bench;
mod grouping;
mod one_watch;
mod simulation;
mod waves;
