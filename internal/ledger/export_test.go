package ledger

// NewWithClock is for tests with a real store, which must be in another package
// because state imports this one.
var NewWithClock = newWithClock
