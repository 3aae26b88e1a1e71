package job

import (
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"
)

// Subjects that users may use begin with "jetcount"; those between workers, with "_JETCOUNT".
const (
	PublicPrefix   = "jetcount."
	InternalPrefix = "_JETCOUNT."

	// MembersSubject carries the workers' heartbeats.
	MembersSubject = InternalPrefix + "members"
	// changedSubject tells workers to look at the jobs now rather than at their next poll.
	changedSubject = InternalPrefix + "changed"

	streamPrefix = "JETCOUNT_"
)

// EmbeddedServerName is how a client tells that the server has a packer and syncs every write.
const EmbeddedServerName = "jetcount-embedded"

// LinesSubjects returns the subjects on which anyone may publish text to a job.
// Like the other functions that take a name, it also takes "*".
func LinesSubjects(name string) []string {
	return []string{PublicPrefix + name + ".lines", PublicPrefix + name + ".lines.>"}
}

// QuerySubject returns the subject of one of a job's query endpoints.
func QuerySubject(name, endpoint string) string { return PublicPrefix + name + ".query." + endpoint }

// ViewSubject is where one reducer serves the pages of its frozen views.
func ViewSubject(name string, owner uint64) string {
	return QuerySubject(name, "view."+strconv.FormatUint(owner, 16))
}

// IntakeSubject is where publishers ask for a job's settings and marks.
func IntakeSubject(name string) string { return PublicPrefix + name + ".intake" }

// FlushSubject is where a packer is asked to store what it holds for a job.
func FlushSubject(name string, member uint64) string {
	return InternalPrefix + "flush." + name + "." + strconv.FormatUint(member, 16)
}

// NameIn returns the job that a public or flush subject is about.
func NameIn(subject string) string {
	subject = strings.TrimPrefix(subject, InternalPrefix)
	_, subject, _ = strings.Cut(subject, ".")
	name, _, _ := strings.Cut(subject, ".")
	return name
}

// CanReplyTo reports whether a requester's reply subject may be published to.
// A worker would otherwise lend its rights to anyone who names a stream's subject.
func CanReplyTo(subject string) bool {
	return subject != "" && !strings.HasPrefix(subject, InternalPrefix) && !strings.HasPrefix(subject, PublicPrefix) && subject[0] != '$'
}

func settingsStream(name string) string  { return streamPrefix + name }
func settingsSubject(name string) string { return InternalPrefix + "settings." + name }

// newIncarnation returns a random name of the form that ledgerOrLane expects.
func newIncarnation() string { return rand.Text()[:10] }

// ledgerOrLane matches what the names of a job's other streams add to that of its settings stream.
var ledgerOrLane = regexp.MustCompile(`^_[A-Z2-7]{10}_(ledger|lane\d+)$`)

// LedgerStream names the stream that holds everything between mappers and reducers.
func (j *Job) LedgerStream() string { return streamPrefix + j.Name + "_" + j.Incarnation + "_ledger" }

// LaneStream names a lane's input stream.
func (j *Job) LaneStream(lane int) string {
	if lane == SourceLane {
		return j.Source.Stream
	}
	return streamPrefix + j.Name + "_" + j.Incarnation + "_lane" + strconv.Itoa(lane)
}

// ChunkSubject is where producers store chunks in a lane.
func (j *Job) ChunkSubject(lane int) string {
	return PublicPrefix + j.Name + ".chunks." + j.Incarnation + "." + strconv.Itoa(lane)
}

// TextSubject is where a packer stores, in lane 0, a plain message that it must not pack.
func (j *Job) TextSubject() string {
	return PublicPrefix + j.Name + ".chunks." + j.Incarnation + ".text"
}

// A Topic is one kind of ledger subject. Those with a number after them say what it is.
type Topic string

// The ledger's topics.
const (
	Pairs      Topic = "pairs"      // partition
	Commits    Topic = "commit"     // lane
	MarkPages  Topic = "marks"      // lane
	States     Topic = "state"      // partition
	Checkpoint Topic = "checkpoint" // partition
	Cuts       Topic = "cut"
	Barriers   Topic = "barrier"
)

func (j *Job) ledgerPrefix() string { return InternalPrefix + "ledger." + j.Incarnation + "." }

// Subject returns the ledger subject of a topic without a number.
func (j *Job) Subject(topic Topic) string { return j.ledgerPrefix() + string(topic) }

// SubjectOf returns a topic's ledger subject for one lane or partition.
func (j *Job) SubjectOf(topic Topic, n int) string { return j.Subject(topic) + "." + strconv.Itoa(n) }

// SubjectOfAll returns the wildcard for a topic's lanes or partitions.
func (j *Job) SubjectOfAll(topic Topic) string { return j.Subject(topic) + ".*" }

// ParseSubject is the inverse of Subject and SubjectOf.
func (j *Job) ParseSubject(subject string) (Topic, int) {
	topic, number, numbered := strings.Cut(strings.TrimPrefix(subject, j.ledgerPrefix()), ".")
	if !numbered {
		return Topic(topic), 0
	}
	n, err := strconv.Atoi(number)
	if err != nil {
		return "", 0
	}
	return Topic(topic), n
}
