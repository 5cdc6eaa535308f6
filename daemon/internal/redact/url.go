package redact

import (
	"net/url"
	"strings"
)

// URL masks the password and the credential parameters of a URL, for display.
func URL(address string) string {
	return Query(withoutPassword(address, true), func(string) string { return Masked })
}

// WithoutPassword drops a URL's password, and a user name that looks like a key.
func WithoutPassword(address string) string { return withoutPassword(address, false) }

func withoutPassword(address string, mark bool) string {
	if !strings.Contains(address, "@") {
		return address
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		// The password has an unescaped / ? or #, so only what follows it is known to be harmless.
		return address[strings.LastIndex(address, "@")+1:]
	}
	_, hasPassword := u.User.Password()
	switch name := u.User.Username(); {
	case hasPassword && mark:
		return strings.Replace(u.Redacted(), ":xxxxx@", ":"+Masked+"@", 1)
	case name == "" || !hasPassword && LooksSecret(name):
		u.User = nil
	default:
		u.User = url.User(name)
	}
	return u.String()
}

// Query rewrites the values of a URL's credential parameters. The rest keeps its order and its escapes.
func Query(address string, replace func(value string) string) string {
	base, query, ok := strings.Cut(address, "?")
	if !ok {
		return address
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); value != "" && NamesSecret(name) {
			pairs[i] = name + "=" + replace(value)
		}
	}
	return base + "?" + strings.Join(pairs, "&")
}
