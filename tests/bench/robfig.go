// robfig sh|none LIST: runs the lines "SCHEDULE<tab>COMMAND" of LIST on robfig/cron.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/robfig/cron"
)

func run(command string) {
	words := []string{"/bin/sh", "-c", command}
	if os.Args[1] == "none" {
		words = strings.Fields(command)
	}
	if err := exec.Command(words[0], words[1:]...).Run(); err != nil {
		log.Print(err)
	}
}

func main() {
	list, err := os.Open(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	scheduler := cron.New(cron.WithSeconds())
	for lines := bufio.NewScanner(list); lines.Scan(); {
		schedule, command, _ := strings.Cut(lines.Text(), "\t")
		if _, err := scheduler.AddFunc(schedule, func() { run(command) }); err != nil {
			log.Fatal(err)
		}
	}
	scheduler.Start()
	scheduler.Remove(0) // no such entry; answered once every job's next time is known
	fmt.Println("ready")
	select {}
}
