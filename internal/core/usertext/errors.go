package usertext

// Reword returns an error with another message. errors.Is and errors.As still find the cause, on which a caller may decide.
func Reword(cause error, message string) error {
	if message == cause.Error() {
		return cause
	}
	return &reworded{cause, message}
}

type reworded struct {
	cause   error
	message string
}

func (r *reworded) Error() string { return r.message }
func (r *reworded) Unwrap() error { return r.cause }
