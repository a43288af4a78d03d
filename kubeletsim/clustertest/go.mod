module github.com/kubeletsim/kubeletsim/kubeletsim/clustertest

go 1.24
