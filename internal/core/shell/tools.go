package shell

// The tables are filled in init, because the tools refer to them.
var (
	tools                                            map[string]*tool
	unknownTool, oneShotTool, pauseTool, agnhostTool tool
)

func init() {
	unknownTool.run, oneShotTool.run, pauseTool.run, agnhostTool.run = runUnknown, runOneShot, runPause, runAgnhost
	succeed := func(c *call) { c.done(0) }
	all := func(args []string) []string { return args }
	tools = map[string]*tool{}
	for names, t := range map[string]*tool{
		":":              {kind: special, run: succeed},
		". source":       {kind: special, run: runSource},
		"break continue": {kind: special, run: runBreak},
		"eval":           {kind: special, run: runEval},
		"exec":           {kind: special, run: runExec, wraps: all},
		"exit return":    {kind: special, run: runExit},
		"set":            {kind: special, run: runSet},
		"shift":          {kind: special, run: runShift},
		"trap":           {kind: special, run: runTrap},
		"unset":          {kind: special, run: runUnset, options: "+fv"},

		"export readonly local declare typeset": {kind: special, run: runDeclare, options: "+aAginprx"},
		"alias unalias hash shopt disown":       {kind: shellOnly, run: succeed},

		"cd":      {kind: shellOnly, run: runCd, options: "+LP"},
		"command": {kind: shellOnly, run: runCommand, options: "+pvV"},
		"getopts": {kind: shellOnly, run: runGetopts},
		"jobs":    {kind: shellOnly, run: runJobs, options: "+pr"},
		"read":    {kind: shellOnly, run: runRead, options: "+rsp:t:u:"},
		"type":    {kind: shellOnly, run: runWhich, options: "+pP"},
		"ulimit":  {kind: shellOnly, run: (*call).guess},
		"umask":   {kind: shellOnly, run: runUmask},
		"wait":    {kind: shellOnly, run: runWait, options: "+n"},

		"true":      {kind: either, run: succeed},
		"false":     {kind: either, run: func(c *call) { c.done(1) }},
		"echo":      {kind: either, run: runEcho},
		"printf":    {kind: either, run: runPrintf},
		"test [ [[": {kind: either, run: runTest},
		"kill":      {kind: either, run: runKill},
		"pwd":       {kind: either, run: func(c *call) { c.reply(c.workingDir()) }},

		"sh ash bash dash":   {run: runShell},
		"sleep":              {run: runSleep, operands: 1},
		"usleep":             {run: runUsleep},
		"timeout":            {run: runTimeout, options: "+s:k:t:fpv", long: "signal=s kill-after=k foreground=f preserve-status=p", wraps: afterFirst},
		"env":                {run: runEnv, options: "+iu:", wraps: afterAssignments},
		"printenv":           {run: runPrintenv},
		"nohup setsid":       {run: runWrapped, wraps: all},
		"busybox time":       {run: runWrapped, wraps: all},
		"nice stdbuf":        {run: runWrapped, options: "+#n:i:o:e:", wraps: all},
		"tini dumb-init":     {run: runInit, options: "+gsvwc", long: "single-child=c", wraps: all},
		"xargs":              {run: runXargs, options: "+rn:I:", wraps: all},
		"which":              {run: runWhich},
		"pidof":              {run: runPidof, options: "s"},
		"pgrep":              {run: runPidof, options: "fxl"},
		"killall pkill":      {run: runKillall},
		"ps":                 {run: runPs, options: "aAefuxwo:"},
		"hostname":           {run: runHostname, options: "sfiI"},
		"id":                 {run: runID, options: "ugGnr"},
		"whoami":             {run: runID},
		"uname":              {run: runUname, options: "sn"},
		"date":               {run: runDate, options: "uRd:", long: "utc=u date=d"},
		"sync":               {run: succeed},
		"seq":                {run: runSeq},
		"expr":               {run: runExpr},
		"yes":                {run: runYes},
		"basename":           {run: runBasename, operands: 1},
		"dirname":            {run: runDirname, operands: 1},
		"cat":                {run: runCat, options: "u"},
		"tee":                {run: runTee, options: "ai"},
		"head":               {run: runHead, options: "#n:c:q"},
		"tail":               {run: runTail, options: "#n:c:qfFs:", long: "follow=f lines=n"},
		"wc":                 {run: runWc, options: "lwcm"},
		"grep egrep fgrep":   {run: runGrep, options: "qvicnlhHosxwEFae:m:", long: "quiet=q silent=q line-buffered=a"},
		"sed":                {run: runSed, options: "nirEue:", understands: understandsSed},
		"awk":                {run: runAwk, options: "+F:v:", understands: understandsAwk},
		"cut":                {run: runCut, options: "d:f:c:b:s"},
		"tr":                 {run: runTr, options: "+dscC"},
		"sort":               {run: runSort, options: "nru"},
		"uniq":               {run: runUniq, options: "cdu"},
		"base64":             {run: runBase64, options: "dw:", long: "decode=d"},
		"md5sum sha256sum":   {run: runSum, options: "b"},
		"hexdump":            {run: runHexdump, options: "Cv"},
		"cmp diff":           {run: runCompare, options: "sq"},
		"touch":              {run: runTouch, options: "cam"},
		"mkdir":              {run: runMkdir, options: "pvm:", long: "parents=p"},
		"rm unlink":          {run: runRm, options: "rRfv", long: "force=f recursive=r"},
		"rmdir":              {run: runRm, options: "v"},
		"cp mv":              {run: runCopy, options: "rRafpvnLPdu", operands: 2},
		"ln":                 {run: runLn, options: "sfnv"},
		"readlink realpath":  {run: runReadlink, options: "fe"},
		"chmod":              {run: runChmod},
		"chown chgrp":        {run: runChown, options: "Rfhv", operands: 2},
		"mktemp":             {run: runMktemp, options: "dtqp:"},
		"dd":                 {run: runDd},
		"truncate fallocate": {run: runTruncate, options: "s:l:"},
		"ls":                 {run: runLs, options: "1aAdlnhL"},
		"stat":               {run: runStat, options: "Lc:", long: "format=c"},
		"find":               {run: runFind, understands: understandsFind},
		"httpd":              {run: runHttpd, options: "fvp:h:u:"},
		"nc netcat":          {run: runNc, options: "lkzvnuN46p:w:i:q:s:e:c:"},
		"ping ping6":         {run: runPing, options: "46qnc:w:W:i:s:"},
		"wget":               {run: runWget, options: "qSscnvO:T:t:U:Y:H:K", long: wgetLong},
		"curl":               {run: runCurl, options: "fsSkLIivgN46o:w:m:X:H:d:u:A:y:", long: curlLong},
	} {
		for name := range setOf(names) {
			tools[name] = t
		}
	}
}
