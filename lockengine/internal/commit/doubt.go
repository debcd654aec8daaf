package commit

// ZooKeeper names only one guilty operation per Multi, and a refused Multi costs it nearly as much as one
// that commits. So after a refusal a lane sends smaller ones. Where refusals are frequent, each would cost a
// round, and reads find them all at once, outside the rounds.

// A wrong write outweighs this many right ones, which is about where reading first begins to pay.
const wrongWeight = 32

// doubt is what a lane has learned from its refusals.
type doubt struct {
	score int
	// passed counts the writes at the head of the lane that a refused Multi has got past.
	passed int
	// window, if above zero, is how many others a Multi may take.
	window int
	// inARow counts the refusals since one last got far.
	inARow int
	// reading counts the writes that are being checked. If paused, the lane waits for them.
	reading int
	paused  bool
}

func (d *doubt) wary() bool { return d.score > 2*wrongWeight }

func (d *doubt) wrong() { d.score = min(d.score+wrongWeight, 8*wrongWeight) }

func (d *doubt) admits(writes int) bool { return d.window == 0 || writes <= d.passed+d.window }

func (d *doubt) committed(writes int) {
	if !d.admits(writes + 1) {
		d.window += d.window / 4
	}
	d.score, d.passed, d.inARow = max(d.score-max(writes-d.passed, 0), 0), 0, 0
}

// refused takes the position of the guilty write, and says whether more of them seem to follow closely.
func (d *doubt) refused(guilty, writes int) (crowded bool) {
	right := max(guilty-d.passed, 0)
	d.window = max((writes-d.passed)/2, wrongWeight)
	if d.score, d.passed = max(d.score-right, 0), guilty; right >= wrongWeight/2 {
		d.inARow = 0
	}
	d.wrong()
	d.inARow++
	return d.inARow%2 == 0
}
