package embedded

import (
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"
)

// A logger passes nats-server's warnings to zap. The log is also the only place
// where the server says that it could not start or cannot store, so it watches for that.
type logger struct {
	log    *zap.Logger
	failed chan error
}

func newLogger(log *zap.Logger) *logger {
	if log == nil {
		log = zap.NewNop()
	}
	return &logger{log: log.Named("nats"), failed: make(chan error, 1)}
}

func (l *logger) fail(err error) {
	select {
	case l.failed <- err:
	default:
	}
}

// failure returns the first fatal error so far, or nil.
func (l *logger) failure() error {
	select {
	case err := <-l.failed:
		return err
	default:
		return nil
	}
}

func (l *logger) Fatalf(format string, v ...any) { l.fail(fmt.Errorf(format, v...)) }

func (l *logger) Errorf(format string, v ...any) {
	message := fmt.Sprintf(format, v...)
	l.log.Error(message)
	for _, sign := range []string{"no space left", "not enough space", "disk quota exceeded", "out of resources", "out of File resources", "resource limits exceeded"} {
		if strings.Contains(message, sign) {
			l.fail(errors.New("the disk is full; free some space or move --data, and start again: every acknowledged line is kept"))
			return
		}
	}
}

func (l *logger) Warnf(format string, v ...any) { l.log.Warn(fmt.Sprintf(format, v...)) }
func (*logger) Noticef(string, ...any)          {}
func (*logger) Debugf(string, ...any)           {}
func (*logger) Tracef(string, ...any)           {}
