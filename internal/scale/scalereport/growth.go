package scalereport

// GrowthClass says whether a disturbance costs more at a heavier load.
type GrowthClass string

// The classes.
const (
	Flat            GrowthClass = "flat"
	Growing         GrowthClass = "growing"
	GrowthUndecided GrowthClass = "undecided"
)

// Growth is how the cost of a disturbance changes from the lightest load that was measured to the heaviest.
type Growth struct {
	Class GrowthClass `json:"class"`
	// Function is the first of Functions, or empty.
	Function string `json:"function"`
	// From and To are the two loads.
	From int `json:"from,omitempty"`
	To   int `json:"to,omitempty"`
	// Factors says how many times as large each figure is at To.
	Factors map[Figure]Estimate `json:"factors,omitempty"`
	// Functions are those that grow, the greatest first.
	Functions []FunctionChange `json:"functions,omitempty"`
	// Holds is the load at which a straight line through the steps uses up the controller's cores. It was not measured.
	Holds int `json:"holds,omitempty"`
}

// FunctionChange is what a function takes for one disturbance in each of two profiles, with the libraries that it calls.
type FunctionChange struct {
	Name           string     `json:"name"`
	CPUSeconds     [2]float64 `json:"cpuSeconds"`
	AllocatedBytes [2]float64 `json:"allocatedBytes"`
}

// functionTable has a heading, in which the two profiles have those names.
func functionTable(changes []FunctionChange, first, second string) [][]string {
	if len(changes) == 0 {
		return nil
	}
	rows := [][]string{{"function", "CPU " + first, "CPU " + second, "allocated " + first, "allocated " + second}}
	for _, f := range changes {
		rows = append(rows, []string{
			ShortName(f.Name), CPU.Format(f.CPUSeconds[0]), CPU.Format(f.CPUSeconds[1]),
			AllocatedBytes.Format(f.AllocatedBytes[0]), AllocatedBytes.Format(f.AllocatedBytes[1]),
		})
	}
	return rows
}
