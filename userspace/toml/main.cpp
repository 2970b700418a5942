// Turns TOML on standard input into JSON. A program of its own, so that cgfence loads no C++
// runtime. On a mistake it prints "LINE:COLUMN: what is wrong" and exits 1.
#include <iostream>
#include <iterator>
#include <string>

#include <toml++/toml.h>

int main()
{
	const std::string text(std::istreambuf_iterator<char>(std::cin), {});

	try {
		std::cout << toml::json_formatter{ toml::parse(text) };
	} catch (const toml::parse_error &error) {
		const toml::source_position place = error.source().begin;

		std::cout << place.line << ':' << place.column << ": " << error.description();
		return 1;
	}
	return std::cout.flush() ? 0 : 2;
}
