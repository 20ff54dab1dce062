package main

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"io"
	"net/http"
	"time"
)

// The constant of RFC 6455, section 1.3.
const handshakeSuffix = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

// tellFetcher does as Fission's own environments do, so that the executor leaves a pod with an open socket alone.
func tellFetcher(event string) {
	if reply, err := (&http.Client{Timeout: time.Second}).Get("http://127.0.0.1:8000/wsevent/" + event); err == nil {
		reply.Body.Close()
	}
}

// echo sends each frame of up to 65,535 bytes back, until the caller closes the WebSocket.
func echo(w http.ResponseWriter, r *http.Request) {
	line, stream, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer line.Close()
	accept := sha1.Sum([]byte(r.Header.Get("Sec-Websocket-Key") + handshakeSuffix))
	stream.WriteString("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
	stream.WriteString("Sec-WebSocket-Accept: " + base64.StdEncoding.EncodeToString(accept[:]) + "\r\n\r\n")
	tellFetcher("start")
	defer tellFetcher("end")
	read := func(size int) []byte {
		data := make([]byte, size)
		if err == nil {
			_, err = io.ReadFull(stream, data)
		}
		return data
	}
	for stream.Flush() == nil {
		head := read(2)
		head[1] &= 0x7f // a server masks nothing
		size := int(head[1])
		if size == 126 {
			head = append(head, read(2)...)
			size = int(binary.BigEndian.Uint16(head[2:]))
		}
		mask, payload := read(4), read(size)
		if closing := head[0]&0x0f == 8; err != nil || closing || head[1] == 127 {
			return
		}
		for i := range payload {
			payload[i] ^= mask[i%4]
		}
		stream.Write(append(head, payload...))
	}
}
