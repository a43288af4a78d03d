package shell

import (
	"strconv"
	"strings"
)

// optionOffset is the hidden variable that holds getopts' place within a word like -abc.
const optionOffset = "getopts offset"

func runGetopts(c *call) {
	if len(c.args) < 2 {
		c.fail(2, "usage: getopts optstring var [arg]")
		return
	}
	spec, name, args := c.args[0], c.args[1], c.args[2:]
	if len(args) == 0 {
		args = c.sh.args
	}
	index, _ := strconv.Atoi(c.vars.own["OPTIND"].value)
	offset, _ := strconv.Atoi(c.vars.own[optionOffset].value)
	index, offset = max(index, 1), max(offset, 1)
	end := func(letter string, code int) {
		c.assign(name, letter, false)
		c.assign("OPTIND", strconv.Itoa(index), false)
		c.put(optionOffset, variable{value: strconv.Itoa(offset), detached: true}, offset > 1)
		c.done(code)
	}
	if index > len(args) || len(args[index-1]) <= offset || args[index-1][0] != '-' {
		end("?", 1)
		return
	}
	word := args[index-1]
	if word == "--" {
		index++
		end("?", 1)
		return
	}
	letter, rest := word[offset:offset+1], word[offset+1:]
	takesValue := letter != ":" && strings.Contains(spec, letter+":")
	if offset++; rest == "" || takesValue {
		index, offset = index+1, 1
	}
	quiet := strings.HasPrefix(spec, ":")
	c.unset("OPTARG")
	switch {
	case letter == ":" || !strings.Contains(spec, letter):
		if quiet {
			c.assign("OPTARG", letter, false)
		} else {
			c.write(2, "Illegal option -"+letter+"\n")
		}
		letter = "?"
	case !takesValue:
	case rest != "":
		c.assign("OPTARG", rest, false)
	case index <= len(args):
		c.assign("OPTARG", args[index-1], false)
		index++
	case quiet:
		c.assign("OPTARG", letter, false)
		letter = ":"
	default:
		c.write(2, "No arg for -"+letter+" option\n")
		letter = "?"
	}
	end(letter, 0)
}
